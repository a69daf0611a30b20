"""Drawings that are easily taken for text: icons, rows of them, charts and matrix codes."""

import functools

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont, ImageOps

from tfcrpn.data.synthetic.chance import log_uniform, pick
from tfcrpn.data.synthetic.fonts import pictograms

_ICON_SIDE = 96


def icon(rng: Generator, size: int) -> np.ndarray:
    """The mask (size, size) of a pictogram, now and then on a badge."""
    if pictograms() and rng.random() < 0.85:
        path, characters = pick(rng, pictograms())
        image = _glyph(path, pick(rng, characters))
    else:
        image = _shape(rng)
    if rng.random() < 0.2:
        badge, filled = Image.new("L", image.size), pick(rng, (0, 255))
        radius = pick(rng, (4, 20, 46))
        ImageDraw.Draw(badge).rounded_rectangle((1, 1, 94, 94), radius, filled, 255, 7)
        badge.paste(255 - filled, (20, 20), image.resize((56, 56)))
        image = badge
    return np.asarray(image.resize((size, size), Image.Resampling.HAMMING))


def icon_row(rng: Generator, size: int, count: int) -> np.ndarray:
    """A toolbar of different icons, or a rating of equal ones."""
    icons = [icon(rng, size) for _ in range(count if rng.random() < 0.8 else 1)]
    if rng.random() < 0.5:  # as an icon font sets them, each as wide as its ink
        icons = [each[:, each.any(axis=0)] for each in icons]
    gap = round(size * log_uniform(rng, 0.12, 1.2))
    spaced = [np.pad(icons[index % len(icons)], ((0, 0), (0, gap))) for index in range(count)]
    return np.hstack(spaced)[:, :-gap]


def barcode(rng: Generator, width: int, height: int) -> np.ndarray:
    bars = np.repeat(rng.integers(2, size=width, dtype=np.uint8) * 255, rng.integers(1, 4))
    return np.tile(bars[:width], (height, 1))


def chart(rng: Generator, width: int, height: int) -> np.ndarray:
    """The mask of an unlabelled chart, sound wave or matrix code."""
    mask = np.zeros((height, width), np.uint8)
    kind = pick(rng, ("bars", "bars", "line", "line", "area", "dots", "wave", "code"))
    if kind == "code":
        side = min(width, height)
        cells = rng.integers(2, size=(int(rng.integers(6, 30)),) * 2, dtype=np.uint8) * 255
        mask[:side, :side] = cv2.resize(cells, (side, side), interpolation=cv2.INTER_NEAREST)
        return mask
    count = round(log_uniform(rng, 5, 40))
    xs = (np.arange(count) + 0.5) * width / count
    values = height * rng.uniform(rng.uniform(0, 0.5), 0.95, count)
    points = np.column_stack([xs, height - values]).astype(np.int32)
    half, stroke = rng.uniform(0.15, 0.45) * width / count, int(rng.integers(1, 4))
    if kind == "line":
        cv2.polylines(mask, [points], False, (255,), stroke, cv2.LINE_AA)
    elif kind == "area":
        cv2.fillPoly(mask, [np.vstack([points, points[[-1, 0]] * (1, 0) + (0, height)])], (255,))
    elif kind == "dots":
        for point in points.tolist():
            cv2.circle(mask, point, stroke + 1, (255,), cv2.FILLED, cv2.LINE_AA)
    else:
        for x, value in zip(xs, values, strict=True):
            top = (height - value) / (2 if kind == "wave" else 1)
            mask[int(top) : int(top + value) + 1, int(x - half) : int(x + half) + 1] = 255
    if rng.random() < 0.6:
        mask[-1] = mask[:, 0] = 160
    if rng.random() < 0.3:
        mask[:: height // 4 + 1] |= 70
    return mask


@functools.cache
def _glyph(path: str, character: str) -> Image.Image:
    sheet = Image.new("L", (3 * _ICON_SIDE,) * 2)
    font = ImageFont.truetype(path, _ICON_SIDE)
    ImageDraw.Draw(sheet).text((_ICON_SIDE, _ICON_SIDE), character, 255, font)
    return ImageOps.pad(sheet.crop(sheet.getbbox()), (_ICON_SIDE, _ICON_SIDE))


def _shape(rng: Generator) -> Image.Image:
    """None is a bare ring, bar or cross, which would be O, I or X."""
    image = Image.new("L", (_ICON_SIDE, _ICON_SIDE))
    draw = ImageDraw.Draw(image)
    style = int(rng.integers(4))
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
    else:
        draw.regular_polygon((48, 48, 46), int(rng.integers(3, 7)), 90 * int(rng.integers(4)), 255)
    return image
