"""Large lettering: painted shop boards and road signs, posters and murals."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from tfcrpn.data.synthetic.canvas import SIDE, Canvas, blank, pose, rectangle
from tfcrpn.data.synthetic.chance import (
    WHITE,
    Colour,
    any_colour,
    contrasting,
    grey,
    log_uniform,
    pick,
    vivid,
)
from tfcrpn.data.synthetic.effects import weather, write_decorated
from tfcrpn.data.synthetic.fonts import Style
from tfcrpn.data.synthetic.graphics import icon
from tfcrpn.data.synthetic.ink import Ink, row
from tfcrpn.data.synthetic.patterns import wall
from tfcrpn.data.synthetic.pen import Pen
from tfcrpn.data.synthetic.scripts import Script


def board(rng: Generator, scripts: Sequence[Script], width: int) -> Canvas:
    """Close lines of heavy lettering, in several sizes, colours and scripts."""
    ground = pick(
        rng, (WHITE, grey(rng.uniform(170, 240)), vivid(rng), vivid(rng), any_colour(rng))
    )
    largest = max(width / rng.uniform(5, 13), 15)
    lines = _lines(rng, scripts, width, width * rng.uniform(0.15, 0.85), largest, closeness=0.25)
    rim = round(largest * rng.uniform(0.15, 0.6))
    size = max(ink.width for ink, _ in lines) + 2 * rim, _height(lines) + 2 * rim
    sheet = blank(*size, ground)
    if rng.random() < 0.5:
        frame = 1, 1, size[0] - 2, size[1] - 2
        sheet.draw.rounded_rectangle(frame, rim, None, contrasting(rng, ground), rim // 4 + 1)
    _paint(rng, sheet, lines, rim, ground, bands=0.18)
    if rng.random() < 0.6:
        weather(rng, sheet, pick(rng, (ground, (90, 70, 50), WHITE)), rng.uniform(0.2, 0.6))
    return sheet


def poster(rng: Generator, scripts: Sequence[Script], canvas: Canvas) -> None:
    """Writes headlines and small print down the canvas, on bands where it is too busy."""
    lines = _lines(
        rng, scripts, SIDE - 40, rng.uniform(0.4, 0.85) * SIDE, log_uniform(rng, 35, 120)
    )
    pixels = np.asarray(canvas.image.convert("L").reduce(8))
    top = int(rng.uniform(0, max(SIDE - _height(lines), 1)))
    _paint(rng, canvas, lines, top, grey(pixels.mean()), bands=0.15 if pixels.std() < 28 else 1)


def mural(rng: Generator, script: Script) -> Canvas:
    """A word or three, up to half the frame high, on stripes, bricks or the like."""
    ground = pick(rng, (WHITE, any_colour(rng), any_colour(rng)))
    colour = pick(rng, (contrasting(rng, ground, 100), contrasting(rng, ground, 80)))
    canvas, y = wall(rng, ground, colour), rng.uniform(10, 160)
    while y < SIDE - 90:
        size = min(log_uniform(rng, 70, 300), SIDE - y)
        pen = Pen(rng, script, min(size, 140), pick(rng, ("any", "text")), bold=True)
        ink, inset = pen.line(SIDE * pen.size / size, 3), pen.size // 8
        sheet = blank(ink.width + 2 * inset, ink.height + 2 * inset, colour, 0)
        _write(rng, sheet, ink, inset, colour, pen.size)
        outline = pose(rng, sheet.image.size, rng.normal(0, 0.03), pick(rng, (0, 0.3)))
        outline *= min(size / pen.size, SIDE / sheet.image.width)
        width, height = np.ptp(outline, axis=0)
        canvas.lay(sheet, outline - outline.min(axis=0) + (rng.random() * (SIDE - width), y))
        y += height + rng.uniform(0, 120)
    return canvas


def _lines(
    rng: Generator,
    scripts: Sequence[Script],
    width: int,
    height: float,
    largest: float,
    closeness: float = 0.6,
) -> list[tuple[Ink, int]]:
    """Lines that fill `height`, each with the room that it needs above and below."""
    pens: dict[int, Pen] = {}
    lines: list[tuple[Ink, int]] = []
    while _height(lines) < height and len(lines) < 12:
        rank = pick(rng, (0, 1, 1, 2, 2, 3)) if lines else pick(rng, (0, 0, 2))
        if rank not in pens:
            size = max(largest * (1, 0.7, 0.45, 0.3)[rank], 11)
            style: Style = pick(rng, ("any", "any", "text"))
            pens[rank] = Pen(rng, pick(rng, scripts), size, style, bold=rng.random() < 0.8)
            if pens[rank].script.shaped:
                pens[rank].space = round(size * rng.uniform(0.15, 0.4))
        pen = pens[rank]
        ink = pen.line(width * rng.uniform(0.6, 1))
        if ink.width < 0.45 * width and rng.random() < 0.4:
            other = (
                pen.line(0.4 * width) if rng.random() < 0.6 else Ink(icon(rng, pen.size), ink.rise)
            )
            ink = row([ink, other], round(pen.size * rng.uniform(1.4, 3)))
        lines.append((ink, 1 + round(pen.size * rng.uniform(0.06, closeness))))
    return lines


def _height(lines: Sequence[tuple[Ink, int]]) -> int:
    return sum(ink.height + 2 * inset for ink, inset in lines)


def _paint(
    rng: Generator,
    sheet: Canvas,
    lines: Sequence[tuple[Ink, int]],
    top: int,
    ground: Colour,
    bands: float,
) -> None:
    """`bands` is the share of lines that get a ground of their own."""
    align, usual = pick(rng, (0.5, 0.5, 0.5, 0.05)), contrasting(rng, ground, 80)
    for ink, inset in lines:
        width, height = ink.width + 2 * inset, ink.height + 2 * inset
        left = int(align * (sheet.image.width - width))
        colour = pick(rng, (usual, contrasting(rng, ground, 70)))
        if rng.random() < bands:
            reach = pick(rng, (2, SIDE))
            sheet.draw.rectangle((left - reach, top, left + width + reach, top + height), colour)
            colour = contrasting(rng, colour, 80)
        strip = blank(width, height, colour, 0)
        _write(rng, strip, ink, inset, colour, min(ink.height, 16 * inset))
        sheet.lay(strip, rectangle(width, height) + np.array([left, top]))
        top += height


def _write(rng: Generator, sheet: Canvas, ink: Ink, inset: int, colour: Colour, size: int) -> None:
    if size > 26 and rng.random() < 0.35:
        write_decorated(rng, sheet, ink, inset, colour, size)
    else:
        sheet.write(ink, inset, inset, colour)
