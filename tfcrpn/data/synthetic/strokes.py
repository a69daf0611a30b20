"""How glyphs reach the surface: printed, written by hand or made of dots."""

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from tfcrpn.data.synthetic.ink import Ink

DOT_PITCH = 6  # pixels


def rasterise(font: ImageFont.FreeTypeFont, text: str, *, smooth: bool = True) -> Ink:
    # No glyph is twice the font size wide, and measuring costs as much as drawing.
    size = int(font.size)
    sheet = Image.new("L", (size * 2 * (len(text) + 1), size * 3))
    draw = ImageDraw.Draw(sheet)
    draw.fontmode = "L" if smooth else "1"
    draw.text((size, 2 * size), text, 255, font, "ls")
    return _cropped(np.asarray(sheet), 2 * size)


def scaled(ink: Ink, across: float, down: float) -> Ink:
    size = max(round(ink.width * across), 1), max(round(ink.height * down), 1)
    if size == (ink.width, ink.height):
        return ink
    method = cv2.INTER_AREA if down < 1 else cv2.INTER_LINEAR
    return Ink(cv2.resize(ink.mask, size, interpolation=method), round(ink.rise * down))


def fattened(ink: Ink, reach: int) -> Ink:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    return Ink(cv2.dilate(np.pad(ink.mask, reach), disc), ink.rise + reach)


def dotted(ink: Ink, radius: float) -> Ink:
    """Each pixel becomes a dot, `DOT_PITCH` apart. `radius` is a share of the pitch."""
    y, x = np.indices((DOT_PITCH, DOT_PITCH)) - (DOT_PITCH - 1) / 2
    dot = (255 * (radius * DOT_PITCH + 0.5 - np.hypot(x, y)).clip(0, 1)).astype(np.uint8)
    return _cropped(np.kron(ink.mask > 0, dot), ink.rise * DOT_PITCH)


def wobbled(rng: Generator, ink: Ink, size: float, slant: float) -> Ink:
    """Slanted, and pushed about by a smooth random field, so that no two letters are alike."""
    pad = round(size / 2)
    mask = np.pad(ink.mask, pad)
    height, width = mask.shape
    cells = round(2 * height / size) + 1, round(2 * width / size) + 1, 2
    shifts = cv2.resize(rng.standard_normal(cells, np.float32) * (0.04 * size), (width, height))
    y, x = np.indices(mask.shape, np.float32)
    shifts[..., 0] += x + slant * (y - height / 2)
    shifts[..., 1] += y + rng.normal(0, 0.015) * (x - width / 2)
    rise = ink.rise + pad + round(rng.normal(0, 0.04 * size))
    return _cropped(cv2.remap(mask, shifts[..., 0], shifts[..., 1], cv2.INTER_LINEAR), rise)


def lengthened(ink: Ink, size: float, factor: float) -> Ink:
    """With what hangs well below the baseline `factor` times as long, as in a loose hand."""
    row = max(ink.rise + round(0.08 * size), 0)
    if row >= ink.height:
        return ink
    tails = scaled(Ink(ink.mask[row:]), 1, factor)
    return Ink(np.vstack([ink.mask[:row], tails.mask]), ink.rise)


def _cropped(mask: np.ndarray, baseline: int) -> Ink:
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return Ink(np.zeros((1, 1), np.uint8))
    return Ink(mask[top : top + height, left : left + width], baseline - top)
