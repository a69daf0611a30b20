"""Overlays, redaction and rectified crops."""

import math

import numpy as np
import shapely
from PIL import Image, ImageDraw

Colour = tuple[int, int, int]

GREEN: Colour = (0, 220, 90)
RED: Colour = (255, 50, 50)
BLUE: Colour = (40, 140, 255)
YELLOW: Colour = (255, 210, 0)
GREY: Colour = (160, 160, 160)

REDACTION_MARGIN = 0.3  # of a box's shorter side: accents and descenders reach beyond the box
JPEG_BLOCK = 8  # a JPEG has a faint echo of each letter as far as this many pixels away

_SMOOTHING_PIXELS = 250_000  # an outline is drawn larger, on up to this many, and then reduced
_RECTANGLE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def draw_quads(image: np.ndarray, quads: np.ndarray, colour: Colour = GREEN) -> np.ndarray:
    """A copy of the RGB `image` with (N, 4, 2) `quads` outlined, and a dot on each corner 0."""
    canvas = np.array(image, order="C")
    # In proportion to the picture, but never so thick as to hide its text.
    heights = quad_sizes(quads).min(axis=1) if len(quads) else 0
    thickness = max(1, round(min(math.sqrt(canvas.size / 3) / 600, np.median(heights) / 8)))
    radius = thickness + 2.5
    for quad in quads:
        window, origin = _window(canvas, quad, radius)
        height, width = window.shape[:2]
        zoom = int(np.clip(math.sqrt(_SMOOTHING_PIXELS / (width * height)), 1, 4))
        mask = Image.new("L", (width * zoom, height * zoom))
        corners = _points((quad - origin) * zoom)
        pen = ImageDraw.Draw(mask)
        pen.line(corners + corners[:2], 255, round((thickness + 0.4) * zoom), joint="curve")
        pen.circle(corners[0], radius * zoom, 255)
        cover = np.asarray(mask.reduce(zoom))
        rows, columns = cover.nonzero()
        opacity = cover[rows, columns, None] / 255
        window[rows, columns] = np.rint(window[rows, columns] * (1 - opacity) + opacity * colour)
    return canvas


def draw_labels(image: np.ndarray, quads: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """Labels that count in green, and ignored ones in grey."""
    return draw_quads(draw_quads(image, quads[ignored], GREY), quads[~ignored], GREEN)


def fill_quads(image: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """A copy of the RGB `image` that is solid black over each quad and a margin round it."""
    canvas = np.array(image, order="C")
    boxes = shapely.oriented_envelope(shapely.multipoints(quads))
    half_way_round, areas = shapely.length(boxes) / 2, shapely.area(boxes)
    heights = (half_way_round - np.sqrt(abs(half_way_round**2 - 4 * areas))) / 2
    margins = np.maximum(REDACTION_MARGIN * heights, JPEG_BLOCK)
    for box in shapely.buffer(boxes, margins, cap_style="square", join_style="mitre"):
        quad = shapely.get_coordinates(box)
        window, origin = _window(canvas, quad, 1)
        mask = Image.new("L", window.shape[1::-1], 1)
        ImageDraw.Draw(mask).polygon(_points(quad - origin), 0)
        window *= np.asarray(mask)[..., None]
    return canvas


def scaled(image: np.ndarray, scale: float) -> np.ndarray:
    width, height = (max(round(side * scale), 1) for side in image.shape[1::-1])
    return np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.HAMMING))


def crop_quad(image: np.ndarray, quad: np.ndarray, margin: float = 0.0) -> np.ndarray:
    """The inside of a (4, 2) `quad` as a rectangle, with corner 0 at its top-left.

    `margin` adds that fraction of the shorter side all round.
    """
    quad = np.asarray(quad, float)
    size = np.maximum(np.rint(quad_sizes(quad)), 1)
    border = round(margin * size.min())
    reach = 2 * border + 4
    origin, end = np.floor([quad.min(axis=0) - reach, quad.max(axis=0) + reach]).astype(int)
    window, inside = _window(image, quad, reach)
    # Beyond the picture, its edge is repeated.
    before, after = (inside - origin).clip(0), (end - inside - window.shape[1::-1]).clip(0)
    if before.any() or after.any():
        window = np.pad(window, [(before[1], after[1]), (before[0], after[0]), (0, 0)], "edge")
    warp = _homography(_RECTANGLE * size + border, quad - inside + before)
    width, height = (int(side) + 2 * border for side in size)
    crop = Image.fromarray(window).transform(
        (width, height), Image.Transform.PERSPECTIVE, warp, Image.Resampling.BICUBIC
    )
    return np.array(crop)


def _homography(sources: np.ndarray, targets: np.ndarray) -> list[float]:
    """The first eight entries of the 3 by 3 matrix that takes four points to four others."""
    rows = np.zeros((4, 2, 8))
    rows[:, 0, :3] = rows[:, 1, 3:6] = np.column_stack([sources, np.ones(4)])
    rows[..., 6:] = -targets[:, :, None] * sources[:, None, :]
    entries = np.linalg.lstsq(rows.reshape(8, 8), targets.ravel())[0]
    # Pillow truncates what it interpolates, so an error in the last digit would darken pixels.
    return [*entries[:6].round(6).tolist(), *entries[6:].round(11).tolist()]


def _window(image: np.ndarray, quad: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """A view, never empty, of what is within `reach` of the quad's bounds, and its top-left."""
    bounds = np.floor([quad.min(axis=0) - reach, quad.max(axis=0) + reach]).astype(int)
    (left, top), (right, bottom) = bounds = bounds.clip(0, np.array(image.shape[1::-1]) - 1)
    return image[top : bottom + 1, left : right + 1], bounds[0]


def _points(quad: np.ndarray) -> list[tuple[int, int]]:
    """The pixels that the corners lie in."""
    return [(x, y) for x, y in np.floor(quad).astype(int).tolist()]


def quad_sizes(quads: np.ndarray) -> np.ndarray:
    """The (..., 2) widths and heights of (..., 4, 2) quads."""
    sides = np.linalg.norm(np.roll(quads, -1, axis=-2) - quads, axis=-1)
    return (sides[..., :2] + sides[..., 2:]) / 2
