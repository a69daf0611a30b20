"""Overlays, redaction and rectified crops."""

import math

import cv2
import numpy as np

from tfcrpn.geometry.quads import box_corners, enclosing_boxes

Colour = tuple[int, int, int]

GREEN: Colour = (0, 220, 90)
RED: Colour = (255, 50, 50)
BLUE: Colour = (40, 140, 255)
YELLOW: Colour = (255, 210, 0)
GREY: Colour = (160, 160, 160)

REDACTION_MARGIN = 0.3  # of a box's shorter side: accents and descenders reach beyond the box
JPEG_BLOCK = 8  # a JPEG has a faint echo of each letter as far as this many pixels away

_SHIFT = 4  # OpenCV draws at fractions of a pixel when given fixed-point coordinates


def draw_quads(image: np.ndarray, quads: np.ndarray, colour: Colour = GREEN) -> np.ndarray:
    """A copy of the RGB `image` with (N, 4, 2) `quads` outlined, and a dot on each corner 0."""
    canvas = np.array(image, order="C")
    # In proportion to the picture, but never so thick as to hide its text.
    heights = _sizes(quads).min(axis=1) if len(quads) else 0
    thickness = max(1, round(min(math.sqrt(canvas.size / 3) / 600, np.median(heights) / 8)))
    for quad in _fixed_point(quads):
        cv2.polylines(canvas, [quad], True, colour, thickness, cv2.LINE_AA, _SHIFT)
        radius = (thickness + 2) << _SHIFT
        cv2.circle(canvas, quad[0].tolist(), radius, colour, cv2.FILLED, cv2.LINE_AA, _SHIFT)
    return canvas


def draw_labels(image: np.ndarray, quads: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """Labels that count in green, and ignored ones in grey."""
    return draw_quads(draw_quads(image, quads[ignored], GREY), quads[~ignored], GREEN)


def fill_quads(image: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """A copy of the RGB `image` that is solid black over each quad and a margin round it."""
    canvas = np.array(image, order="C")
    boxes = enclosing_boxes(quads)
    margins = np.maximum(REDACTION_MARGIN * boxes[:, 2:4].min(axis=1), JPEG_BLOCK)
    boxes[:, 2:4] += 2 * margins[:, None]
    for quad in _fixed_point(box_corners(boxes)):
        cv2.fillConvexPoly(canvas, quad, (0, 0, 0), cv2.LINE_8, _SHIFT)
    return canvas


def scaled(image: np.ndarray, scale: float) -> np.ndarray:
    size = [max(round(side * scale), 1) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def crop_quad(image: np.ndarray, quad: np.ndarray, margin: float = 0.0) -> np.ndarray:
    """The inside of a (4, 2) `quad` as a rectangle, with corner 0 at its top-left.

    `margin` adds that fraction of the shorter side all round.
    """
    quad = np.asarray(quad, np.float32)
    size = np.maximum(np.rint(_sizes(quad)), 1)
    border = round(margin * size.min())
    # Warped from a window, since OpenCV 4 refuses a source more than 32,767 pixels long.
    reach, last = 2 * border + 4, np.array(image.shape[1::-1]) - 1
    left, top = origin = (quad.min(axis=0) - reach).astype(int).clip(0, last)
    right, bottom = (quad.max(axis=0) + reach).astype(int).clip(0, last) + 1
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size + border
    warp = cv2.getPerspectiveTransform(*(np.array([quad - origin, corners], np.float32) - 0.5))
    return cv2.warpPerspective(
        image[top:bottom, left:right],
        warp,
        [int(side) + 2 * border for side in size],
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )


def _sizes(quads: np.ndarray) -> np.ndarray:
    """The (..., 2) widths and heights of (..., 4, 2) quads."""
    sides = np.linalg.norm(np.roll(quads, -1, axis=-2) - quads, axis=-1)
    return (sides[..., :2] + sides[..., 2:]) / 2


def _fixed_point(quads: np.ndarray) -> np.ndarray:
    # OpenCV puts whole coordinates at the centres of pixels.
    return np.rint((np.asarray(quads) - 0.5) * 2**_SHIFT).astype(np.int32)
