"""Taking the picture of a canvas, and judging which of its labels can be read."""

from typing import Literal, NamedTuple

import cv2
import numpy as np
import shapely
from numpy.random import Generator

from tfcrpn.data.labels import Labels
from tfcrpn.data.synthetic.camera import photograph
from tfcrpn.data.synthetic.canvas import SIDE, Canvas
from tfcrpn.data.synthetic.chance import log_uniform
from tfcrpn.data.synthetic.scanner import scan
from tfcrpn.geometry.quads import signed_areas

Capture = Literal["screen", "scanner", "camera"]

LEAST_VISIBLE = 0.6  # share of a label inside the frame
LEAST_SIZE = 6  # font size in pixels, in a sharp picture
LEAST_CONTRAST = {"screen": 11, "scanner": 20, "camera": 28}  # grey levels, as drawn


class Transcribed(NamedTuple):
    quads: np.ndarray  # float32 (N, 4, 2), clockwise from the text's top-left
    ignored: np.ndarray  # bool (N,)
    texts: list[str]

    def labels(self) -> Labels:
        return Labels(self.quads, self.ignored, np.ones_like(self.ignored))


class Rendering(NamedTuple):
    pixels: np.ndarray  # uint8 (SIDE, SIDE, 3) RGB
    words: Transcribed
    lines: Transcribed


def finish(rng: Generator, canvas: Canvas, capture: Capture) -> Rendering:
    pixels, tags = np.array(canvas.image.convert("RGB")), canvas.tags
    quads = np.array(canvas.quads, np.float32).reshape(-1, 4, 2)
    heights = signed_areas(quads) / np.linalg.norm(quads[:, 1] - quads[:, 0], axis=1)
    sizes = heights * [tag.size for tag in tags]
    # Damage is never so great that most of the text is lost.
    usual, blur = float(np.percentile(sizes, 30)) if tags else 30, 0.0
    clean = pixels
    if capture == "camera":
        blur = log_uniform(rng, 0.3, np.clip(usual / 14, 0.4, 2.5))
        pixels = photograph(rng, pixels, blur)
    elif capture == "scanner":
        pixels = scan(rng, pixels, usual)

    quads, visible = _framed(quads, heights)
    ignored = (visible < LEAST_VISIBLE) | (sizes < max(LEAST_SIZE, 4 + 6 * blur))
    ignored |= _contrasts(clean, quads) < LEAST_CONTRAST[capture]
    if pixels is not clean:  # Noise alone can pass for contrast, so both are measured.
        ignored |= _contrasts(pixels, quads) < LEAST_CONTRAST[capture] - 10
    ignored |= np.array([tag.ignored for tag in tags], bool)

    def of(unit: str) -> Transcribed:
        kept = [index for index in np.flatnonzero(visible > 0) if tags[index].unit == unit]
        return Transcribed(quads[kept], ignored[kept], [tags[index].text for index in kept])

    return Rendering(pixels, of("words"), of("lines"))


def _framed(quads: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Long quads cut where they leave the frame, and the share of each quad that is inside it."""
    quads, visible = quads.copy(), np.ones(len(quads))
    frame = shapely.box(0, 0, SIDE, SIDE)
    crossing = np.flatnonzero(((quads < 0) | (quads > SIDE)).any(axis=(1, 2)))
    for index in crossing:
        top, bottom = sides = np.linspace(quads[index, [0, 3]], quads[index, [1, 2]], 200, axis=1)
        inside = np.flatnonzero((abs(sides - SIDE / 2) <= SIDE / 2).all(axis=2).any(axis=0))
        if len(inside) and np.linalg.norm(top[inside[-1]] - top[inside[0]]) > 1.5 * heights[index]:
            quads[index] = top[inside[0]], top[inside[-1]], bottom[inside[-1]], bottom[inside[0]]
    polygons = shapely.polygons(quads[crossing])
    visible[crossing] = shapely.area(shapely.intersection(polygons, frame)) / shapely.area(polygons)
    return quads, visible


def _contrasts(pixels: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """The range of brightness within each quad. Blur can erase thin strokes of any height."""
    # A Fibonacci lattice, since the rows of a grid can all fall between stacked characters.
    u, v = (0.06 + 0.88 * (np.outer((1, 144), np.arange(233)) / 233 % 1)).astype(np.float32)
    weights = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v])
    x, y = (quads.transpose(2, 0, 1) @ weights).astype(np.int32).clip(0, SIDE - 1)
    return np.ptp(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).take(y * SIDE + x), axis=1)
