"""Composing one labelled picture."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from numpy.random import Generator

from tfcrpn.data.labels import Example, Labels
from tfcrpn.data.samples import Sample, is_validation
from tfcrpn.data.synthetic.backgrounds import backdrop, background
from tfcrpn.data.synthetic.camera import photograph
from tfcrpn.data.synthetic.canvas import SIDE, Canvas, blank, pose, rectangle
from tfcrpn.data.synthetic.chance import any_angle, log_uniform, pick, pick_weighted
from tfcrpn.data.synthetic.fonts import check_fonts
from tfcrpn.data.synthetic.pages import dashboard, document, receipt, screenshot
from tfcrpn.data.synthetic.scenes import add_patterns, add_signs
from tfcrpn.data.synthetic.typesetting import Unit
from tfcrpn.geometry.quads import signed_areas

KINDS = {
    "scene": 36,
    "graphic": 15,
    "document": 22,
    "screenshot": 14,
    "receipt": 3,
    "dashboard": 3,
    "text-free": 7,
}
# With the share of each that fills the picture, as a scan or a screen does.
_PAGES = {
    "document": (document, 0.6),
    "screenshot": (screenshot, 0.8),
    "receipt": (receipt, 0),
    "dashboard": (dashboard, 0.9),
}

LEAST_VISIBLE = 0.6  # share of a label inside the frame
LEAST_HEIGHT = 6.5  # pixels, in a sharp picture
LEAST_CONTRAST = 28  # grey levels


class Rendering(NamedTuple):
    pixels: np.ndarray  # uint8 (SIDE, SIDE, 3) RGB
    quads: np.ndarray  # float32 (N, 4, 2), clockwise from the text's top-left
    ignored: np.ndarray  # bool (N,)
    texts: list[str]


class SyntheticText:
    """An endless source of labelled pictures. It can be pickled for worker processes.

    >>> image, words, lines = SyntheticText().render(np.random.default_rng(0))

    `backgrounds` are labelled photos to write on. Those kept for validation are left out.
    """

    def __init__(self, backgrounds: Iterable[Sample] = (), unit: Unit = "words") -> None:
        check_fonts()
        self.backgrounds = [photo for photo in backgrounds if not is_validation(photo.name)]
        self.unit = unit

    def render(self, rng: Generator) -> Example:
        pixels, quads, ignored, _ = self.compose(rng, pick_weighted(rng, KINDS))
        labels = Labels(quads, ignored, np.ones_like(ignored))
        return Example(pixels, *((labels, None) if self.unit == "words" else (None, labels)))

    def compose(self, rng: Generator, kind: str) -> Rendering:
        """A picture of one of the `KINDS`, with its transcriptions."""
        if kind in _PAGES:
            return self._page(rng, kind)
        flat = kind == "graphic" or (kind == "text-free" and rng.random() < 0.6)
        scene = backdrop(rng) if flat and rng.random() < 0.8 else background(rng, self.backgrounds)
        if not flat:
            add_patterns(rng, scene, pick(rng, (0, 0, 1, 2) if kind == "scene" else (1, 3, 6)))
        drawings = {"scene": 0.12, "graphic": 0.3, "text-free": 1}[kind]
        add_signs(rng, scene, self.unit, flat=flat, drawings=drawings)
        return finish(rng, scene, photographed=rng.random() < (0.2 if flat else 0.85))

    def _page(self, rng: Generator, kind: str) -> Rendering:
        lay_out, scanned = _PAGES[kind]
        page = lay_out(rng, self.unit)
        if rng.random() < scanned:
            quarters = pick_weighted(rng, {0: 64, 1: 14, 2: 8, 3: 14})
            scan = blank(SIDE, SIDE, (0, 0, 0))
            scan.lay(page, np.roll(rectangle(SIDE, SIDE), -quarters, axis=0))
            return finish(rng, scan, photographed=rng.random() < 0.2)
        scene = background(rng, self.backgrounds)
        angle = any_angle(rng, 0.06) + pick(rng, (0, 0, 0, rng.uniform(0, 2 * np.pi)))
        outline = pose(rng, page.image.size, angle, rng.uniform(0, 0.5))
        scene.lay(page, outline * rng.uniform(1, 1.35) + rng.normal(SIDE / 2, 20, 2))
        return finish(rng, scene, photographed=True)


def finish(rng: Generator, canvas: Canvas, *, photographed: bool) -> Rendering:
    """Takes the picture, and judges which of its labels can be read."""
    pixels = np.array(canvas.image.convert("RGB"))
    quads = np.array(canvas.quads, np.float32).reshape(-1, 4, 2)
    areas = signed_areas(quads)
    heights = areas / np.linalg.norm(quads[:, 1] - quads[:, 0], axis=1)
    blur = 0.0
    if photographed:
        # Never so much that most of the text is lost.
        blur = log_uniform(
            rng, 0.3, np.clip(np.median(heights) / 13, 0.4, 2.5) if len(quads) else 2
        )
        pixels = photograph(rng, pixels, blur)
    frame = shapely.box(0, 0, *canvas.image.size)
    visible = shapely.area(shapely.intersection(shapely.polygons(quads), frame)) / areas
    too_small = heights < max(LEAST_HEIGHT, 4 + 6 * blur)
    ignored = (visible < LEAST_VISIBLE) | too_small | (_contrasts(pixels, quads) < LEAST_CONTRAST)
    kept = np.flatnonzero(visible > 0)
    return Rendering(pixels, quads[kept], ignored[kept], [canvas.texts[index] for index in kept])


def _contrasts(pixels: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """The range of brightness on a grid in each quad. Blur can erase thin strokes of any height."""
    v, u = np.mgrid[0.1:0.9:9j, 0.05:0.95:23j].reshape(2, -1)
    points = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], axis=1) @ quads
    x, y = np.moveaxis(points.astype(int).clip(0, SIDE - 1), -1, 0)
    return np.ptp(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[y, x], axis=1)
