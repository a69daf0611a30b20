"""Things that are not text but repeat as it does: fences, grids, bricks, windows and icons."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from tfcrpn.data.synthetic.canvas import Canvas, blank
from tfcrpn.data.synthetic.chance import any_colour, contrasting, log_uniform, pick


def icon(rng: Generator, size: int) -> np.ndarray:
    """The mask of a pictogram. None is a bare ring, bar or cross, which would be O, I or X."""
    image = Image.new("L", (96, 96))
    draw = ImageDraw.Draw(image)
    style = int(rng.integers(5))
    if style == 0:  # a star or cog
        turns = np.linspace(0, 2 * np.pi, 2 * rng.integers(4, 10), endpoint=False)
        radii = np.resize([47, rng.uniform(18, 36)], len(turns))
        draw.polygon((48 + radii * [np.sin(turns), -np.cos(turns)]).T.ravel().tolist(), 255)
    elif style == 1:  # a menu
        for top in (12, 42, 72):
            draw.rectangle((4, top, 92, top + 11), 255)
    elif style == 2:  # a person
        draw.ellipse((28, 4, 68, 44), 255)
        draw.pieslice((8, 50, 88, 136), 180, 360, 255)
    else:  # a badge, filled or outlined
        filled = 255 * (style == 3)
        draw.rounded_rectangle((2, 2, 93, 93), int(rng.integers(44)), filled, 255, 8)
        sides, turn = int(rng.integers(3, 7)), 90 * int(rng.integers(4))
        draw.regular_polygon((48, 48, 26), sides, turn, 255 - filled)
    return np.asarray(image.resize((size, size), Image.Resampling.BOX))


def barcode(rng: Generator, width: int, height: int) -> np.ndarray:
    bars = np.repeat(rng.integers(2, size=width, dtype=np.uint8) * 255, rng.integers(1, 4))
    return np.tile(bars[:width], (height, 1))


def pattern(rng: Generator, width: int, height: int) -> Canvas:
    """A sheet of one repeating pattern, solid or see-through."""
    ground = any_colour(rng)
    sheet = blank(width, height, ground, pick(rng, (0, 255)))
    tile = _tile(rng, round(log_uniform(rng, 7, 60)))
    mask = np.tile(tile, (height // tile.shape[0] + 1, width // tile.shape[1] + 1))
    sheet.stamp(mask, 0, 0, contrasting(rng, ground, 40))
    return sheet


def _tile(rng: Generator, step: int) -> np.ndarray:
    tall = round(step * log_uniform(rng, 0.6, 3))
    y, x = np.mgrid[0 : 1 : 1 / (2 * tall), 0 : 1 : 1 / step]
    thick = rng.uniform(0.12, 0.4)
    kind = pick(rng, "fence grid bricks mesh windows dots waves icons barcode".split())  # noqa: SIM905
    if kind == "icons":
        icons = [np.pad(icon(rng, step + 4), step // 5 + 1) for _ in range(rng.integers(1, 7))]
        return np.hstack(icons)
    if kind == "barcode":
        return np.pad(barcode(rng, 200, 2 * tall), ((0, step), (0, 0)))
    shapes = {
        "fence": (x < thick) | (y < thick / 3),
        "grid": (x < thick / 2) | (y * 2 % 1 < thick / 2),
        "bricks": ((x + 0.5 * (y >= 0.5)) % 1 < thick / 2) | (y * 4 % 2 < thick),
        "mesh": ((x + y) % 1 < thick / 2) | ((x - y) % 1 < thick / 2),
        "windows": (x > thick) & (y > 0.4) & (abs(y - 0.6) > 0.03),
        "dots": np.hypot(x - 0.5, y * 2 % 1 - 0.5) < thick,
        "waves": abs(y - 0.5 - 0.2 * np.sin(2 * np.pi * x)) < thick / 2,
    }
    mask = shapes[kind].astype(np.uint8) * 255
    return np.repeat(mask, 3, axis=1) if kind == "bricks" else mask
