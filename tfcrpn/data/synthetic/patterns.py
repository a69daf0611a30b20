"""Things that are not text but repeat as it does: fences, grids, bricks, windows and icons."""

import cv2
import numpy as np
from numpy.random import Generator

from tfcrpn.data.synthetic.canvas import SIDE, Canvas, blank
from tfcrpn.data.synthetic.chance import Colour, any_colour, contrasting, log_uniform, mixed, pick
from tfcrpn.data.synthetic.graphics import barcode, icon

_KINDS = (
    "fence stripes stripes planks hatching checks lights grid bricks bricks mesh windows dots "
    "waves icons barcode motifs motifs motifs"
)


def pattern(rng: Generator, width: int, height: int) -> Canvas:
    """A sheet of one repeating pattern, solid or see-through."""
    ground = any_colour(rng)
    sheet = blank(width, height, ground, pick(rng, (0, 255)))
    sheet.stamp(tiled(rng, width, height), 0, 0, contrasting(rng, ground, 40))
    return sheet


def wall(rng: Generator, ground: Colour, ink: Colour) -> Canvas:
    """A frame of one pattern, whose colours all stand out from `ink`."""
    sheet = blank(SIDE, SIDE, ground)
    second = pick(rng, (contrasting(rng, ink, 60), mixed(ground, ink, rng.uniform(0.15, 0.6))))
    sheet.stamp(tiled(rng, SIDE, SIDE), 0, 0, second)
    return sheet


def tiled(rng: Generator, width: int, height: int) -> np.ndarray:
    tile = _tile(rng, round(log_uniform(rng, 7, 60)))
    mask = np.tile(tile, (height // tile.shape[0] + 1, width // tile.shape[1] + 1))
    return mask[:height, :width]


def _motifs(rng: Generator, side: int) -> np.ndarray:
    """Irregular sprigs in staggered rows, as on wallpaper and cloth."""
    cells = int(rng.integers(5, 12))
    noise = cv2.resize(rng.random((cells, cells)), (side, side), interpolation=cv2.INTER_CUBIC)
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    rim = 0.6 * np.hypot(x * rng.uniform(1, 1.8), y) ** 3
    sprig = (noise - rim - rng.uniform(0.25, 0.45)) * rng.uniform(2, 8)
    tile = np.pad((255 * sprig.clip(0, 1)).astype(np.uint8), round(side * rng.uniform(0.05, 0.6)))
    return np.vstack([tile, np.roll(tile[:, ::-1], len(tile) // 2, axis=1)])


def _tile(rng: Generator, step: int) -> np.ndarray:
    tall = round(step * log_uniform(rng, 0.6, 3))
    y, x = np.mgrid[0 : 1 : 1 / (2 * tall), 0 : 1 : 1 / step]
    thick = rng.uniform(0.12, 0.4)
    kind = pick(rng, _KINDS.split())
    if kind == "icons":
        icons = [np.pad(icon(rng, step + 4), step // 5 + 1) for _ in range(rng.integers(1, 7))]
        return np.hstack(icons)
    if kind == "motifs":
        return _motifs(rng, step + 8)
    if kind == "barcode":
        return np.pad(barcode(rng, 200, 2 * tall), ((0, step), (0, 0)))
    shapes = {
        "fence": (x < thick) | (y < thick / 3),
        "stripes": y * pick(rng, (2, 4, 6)) % 1 < thick,
        "planks": x < thick,
        "hatching": (x + 2 * y) % 1 < thick,
        "checks": (x < 0.5) ^ (y < 0.5),
        "lights": np.hypot(x - 0.5, (y - 0.5) * 2 * tall / step) < thick,
        "grid": (x < thick / 2) | (y * 2 % 1 < thick / 2),
        "bricks": ((x + 0.5 * (y >= 0.5)) % 1 < thick / 2) | (y * 4 % 2 < thick),
        "mesh": ((x + y) % 1 < thick / 2) | ((x - y) % 1 < thick / 2),
        "windows": (x > thick) & (y > 0.4) & (abs(y - 0.6) > 0.03),
        "dots": np.hypot(x - 0.5, y * 2 % 1 - 0.5) < thick,
        "waves": abs(y - 0.5 - 0.2 * np.sin(2 * np.pi * x)) < thick / 2,
    }
    mask = shapes[kind].astype(np.uint8) * 255
    return np.repeat(mask, 3, axis=1) if kind == "bricks" else mask
