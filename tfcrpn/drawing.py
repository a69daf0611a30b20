"""Overlays and rectified crops."""

import cv2
import numpy as np

Colour = tuple[int, int, int]

GREEN: Colour = (0, 220, 90)
RED: Colour = (255, 50, 50)
BLUE: Colour = (40, 140, 255)
YELLOW: Colour = (255, 210, 0)
GREY: Colour = (160, 160, 160)

_SHIFT = 4  # OpenCV draws at fractions of a pixel when given fixed-point coordinates


def draw_quads(image: np.ndarray, quads: np.ndarray, colour: Colour = GREEN) -> np.ndarray:
    """A copy of the RGB `image` with (N, 4, 2) `quads` outlined, and a dot on each corner 0."""
    canvas = np.array(image, order="C")
    thickness = max(1, round(max(image.shape[:2]) / 800))
    # OpenCV puts whole coordinates at the centres of pixels.
    for quad in np.rint((np.asarray(quads) - 0.5) * 2**_SHIFT).astype(np.int32):
        cv2.polylines(canvas, [quad], True, colour, thickness, cv2.LINE_AA, _SHIFT)
        radius = (thickness + 2) << _SHIFT
        cv2.circle(canvas, quad[0].tolist(), radius, colour, cv2.FILLED, cv2.LINE_AA, _SHIFT)
    return canvas


def draw_labels(image: np.ndarray, quads: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """Labels that count in green, and ignored ones in grey."""
    return draw_quads(draw_quads(image, quads[ignored], GREY), quads[~ignored], GREEN)


def crop_quad(image: np.ndarray, quad: np.ndarray, margin: float = 0.0) -> np.ndarray:
    """The inside of a (4, 2) `quad` as a rectangle, with corner 0 at its top-left.

    `margin` adds that fraction of the shorter side all round.
    """
    quad = np.asarray(quad, np.float32)
    sides = np.linalg.norm(np.roll(quad, -1, axis=0) - quad, axis=1)
    size = np.maximum(np.rint((sides[:2] + sides[2:]) / 2), 1)
    border = round(margin * size.min())
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size + border
    warp = cv2.getPerspectiveTransform(quad - 0.5, corners.astype(np.float32) - 0.5)
    width, height = (int(side) + 2 * border for side in size)
    return cv2.warpPerspective(
        image, warp, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
