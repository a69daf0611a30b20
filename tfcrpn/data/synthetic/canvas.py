"""A picture that keeps its labels in step as text is written and sheets are laid on it."""

import cv2
import numpy as np
import shapely
from numpy.random import Generator
from PIL import Image, ImageDraw

from tfcrpn.data.synthetic.chance import Colour
from tfcrpn.data.synthetic.ink import Ink, Tag

SIDE = 640


class Canvas:
    def __init__(self, image: Image.Image) -> None:
        self.image = image
        self.draw = ImageDraw.Draw(image)
        self.quads: list[np.ndarray] = []
        self.tags: list[Tag] = []

    def stamp(self, mask: np.ndarray, x: float, y: float, colour: Colour) -> None:
        self.image.paste(colour, (int(x), int(y)), Image.fromarray(mask))

    def write(self, ink: Ink, x: float, y: float, colour: Colour) -> None:
        """Puts the ink's top-left corner at (x, y)."""
        self.stamp(ink.mask, x, y, colour)
        self.label(ink, x, y)

    def label(self, ink: Ink, x: float, y: float) -> None:
        self.quads.extend(ink.boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]] + (int(x), int(y)))
        self.tags.extend(ink.tags)

    def lay(self, sheet: "Canvas", outline: np.ndarray) -> None:
        """Lays an RGBA sheet on top, with its corners at `outline` (4, 2)."""
        left, top = np.floor(outline.min(axis=0)).clip(0, self.image.size).astype(int).tolist()
        right, bottom = np.ceil(outline.max(axis=0)).clip(0, self.image.size).astype(int).tolist()
        if left == right or top == bottom:
            return
        corners = rectangle(*sheet.image.size)
        # OpenCV counts from pixel centres, labels from pixel corners.
        target = outline - (left + 0.5, top + 0.5)
        pixels = np.asarray(sheet.image)
        warped = cv2.warpPerspective(
            pixels,
            _homography(corners - 0.5, target),
            (right - left, bottom - top),
            borderValue=(*pixels[0, 0, :3].tolist(), 0),
        )
        patch = Image.fromarray(warped)
        self.image.paste(patch, (left, top), patch)
        if sheet.quads:
            moved = cv2.perspectiveTransform(np.array(sheet.quads), _homography(corners, outline))
            self.quads.extend(moved)
            self.tags.extend(sheet.tags)

    def overprint(self, sheet: "Canvas", outline: np.ndarray) -> None:
        """Lays a see-through sheet. Its labels are ignored where they cross those below."""
        count = len(self.quads)
        self.lay(sheet, outline)
        polygons = shapely.polygons(np.reshape(self.quads, (-1, 4, 2)))
        crossing, _ = shapely.STRtree(polygons[:count]).query(polygons[count:], "intersects")
        for index in set(crossing + count):
            self.tags[index] = self.tags[index]._replace(ignored=True)


def blank(width: float, height: float, colour: Colour, alpha: int = 255) -> Canvas:
    return Canvas(Image.new("RGBA", (int(width), int(height)), (*colour, alpha)))


def sheet_of(ink: Ink, colour: Colour, padding: int = 2) -> Canvas:
    """The ink alone, on a clear sheet."""
    sheet = blank(ink.width + 2 * padding, ink.height + 2 * padding, colour, 0)
    sheet.write(ink, padding, padding, colour)
    return sheet


def rectangle(width: float, height: float) -> np.ndarray:
    return np.array([[0, 0], [width, 0], [width, height], [0, height]], float)


def pose(rng: Generator, size: tuple[float, float], angle: float, slant: float) -> np.ndarray:
    """A rectangle's corners about the origin, turned and seen askew. `slant` runs from 0 to 1."""
    corners = rectangle(*size) - np.divide(size, 2)
    depths = 1 + corners @ rng.uniform(-0.45, 0.45, 2) * slant / max(size)
    shear_x, shear_y, squeeze = slant * rng.uniform((-0.15, -0.3, 0), (0.15, 0.3, 0.4))
    cos, sin = np.cos(angle), np.sin(angle)
    skewed = corners / depths[:, None] @ [[1 - squeeze, shear_y], [shear_x, 1]]
    return skewed @ [[cos, sin], [-sin, cos]]


def _homography(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))
