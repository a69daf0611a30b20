"""Display lettering: outlined, shadowed, raised, glowing, hollow, textured or in relief."""

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from tfcrpn.data.synthetic.canvas import Canvas
from tfcrpn.data.synthetic.chance import BLACK, WHITE, Colour, contrasting, mixed, pick
from tfcrpn.data.synthetic.ink import Ink


def write_decorated(
    rng: Generator, sheet: Canvas, ink: Ink, inset: int, colour: Colour, size: float
) -> None:
    """Writes at (inset, inset). No solid decoration reaches past the labels' margin."""
    reach, second = max(1, int(size * rng.uniform(0.02, 0.06))), contrasting(rng, colour, 90)
    mask = np.pad(ink.mask, inset)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    effect = pick(rng, ("outline", "outline", "shadow", "raised", "glow", "hollow", "texture"))
    if effect == "hollow":
        sheet.stamp(cv2.subtract(cv2.dilate(mask, disc), mask), 0, 0, colour)
        sheet.label(ink, inset, inset)
        return
    if effect == "outline":
        sheet.stamp(cv2.dilate(mask, disc), 0, 0, second)
    elif effect == "glow":
        halo = cv2.convertScaleAbs(cv2.blur(mask, (4 * reach + 3,) * 2), alpha=1.3)
        sheet.stamp(halo, 0, 0, second)
    elif effect != "texture":
        across, down = pick(rng, (-1, 0, 1, 1)), pick(rng, (-1, 1, 1))
        for depth in range(1 if effect == "raised" else reach, reach + 1):
            sheet.stamp(mask, across * depth, down * depth, second)
    sheet.write(ink, inset, inset, colour)
    if effect == "texture" or rng.random() < 0.2:
        cells = pick(rng, ((2, 1), (3, 8), (12, 60)))
        veil = Image.fromarray(rng.integers(120, size=cells, dtype=np.uint8))
        shading = np.asarray(veil.resize(sheet.image.size, Image.Resampling.BILINEAR))
        layer = Image.new("RGBA", sheet.image.size, second)
        layer.putalpha(Image.fromarray(cv2.multiply(mask, shading, scale=1 / 255)))
        sheet.image.alpha_composite(layer)


def write_in_relief(
    rng: Generator, sheet: Canvas, ink: Ink, inset: int, ground: Colour, size: float
) -> None:
    """Embossed or engraved: the ground's own colour, lit on one side and shaded on the other."""
    reach = max(1, round(size * rng.uniform(0.02, 0.05)))
    mask = cv2.blur(np.pad(ink.mask, inset), (reach, reach))
    shift = reach * np.array(pick(rng, ((1, 1), (1, -1), (-1, -1), (-1, 1))))
    strength = rng.uniform(0.35, 0.8)
    sheet.write(ink, inset, inset, mixed(ground, pick(rng, (BLACK, WHITE)), rng.uniform(0, 0.25)))
    for side, light in ((shift, WHITE), (-shift, BLACK)):
        edge = cv2.subtract(mask, np.roll(mask, side, (0, 1)))
        sheet.stamp(edge, 0, 0, mixed(ground, light, strength))


def weather(rng: Generator, sheet: Canvas, colour: Colour, strength: float) -> None:
    """Stains the sheet in patches, as dirt, glare or peeling paint do."""
    cells = pick(rng, ((2, 3), (5, 9), (24, 40), (60, 100)))
    stains = (rng.random(cells) ** 3 * 255 * strength).astype(np.uint8)
    sheet.stamp(cv2.resize(stains, sheet.image.size), 0, 0, colour)
