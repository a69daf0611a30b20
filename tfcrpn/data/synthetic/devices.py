"""Text on things: displays, meters, number plates, metal plates and packaging."""

import re

import cv2
import numpy as np
from numpy.random import Generator

from tfcrpn.data.synthetic import tokens
from tfcrpn.data.synthetic.canvas import Canvas, blank, rectangle
from tfcrpn.data.synthetic.chance import (
    BLACK,
    WHITE,
    Colour,
    any_colour,
    contrasting,
    grey,
    mixed,
    pick,
    pick_weighted,
    vivid,
)
from tfcrpn.data.synthetic.effects import weather, write_in_relief
from tfcrpn.data.synthetic.ink import Ink, stack
from tfcrpn.data.synthetic.pen import Pen
from tfcrpn.data.synthetic.scripts import LATIN, Script

_READINGS = "0.0 00.0 000.0 00.00 0.000 -00.0 -0.00 00:00 0:00 0000 00000.0 000000 00 000 00:00:00"
_PLATES = ("AA00 AAA", "AAA-0000", "A AA 0000", "0AAA000", "AA 00 AA 0000", "000 AAA", "AA-000-AA")
_BATCHES = ("AAA 00/00/00", "AA 000000 00:00", "A0000A00", "AAA: 00.00.0000", "000 A0 00:00")
_LIGHTS = ((255, 45, 30), (255, 170, 20), (70, 255, 90), (90, 190, 255), (240, 245, 255))


def device(rng: Generator, script: Script, size: float) -> Canvas:
    """One of the things below, with its main text at `size`."""
    makers = {segment_display: 6, odometer: 3, number_plate: 3, dot_matrix: 5, metal_plate: 3}
    sheet = pick_weighted(rng, makers)(rng, script, size)
    if rng.random() < 0.5:
        weather(rng, sheet, pick(rng, (WHITE, (80, 70, 55))), rng.uniform(0.1, 0.45))
    return sheet


def segment_display(rng: Generator, script: Script, size: float) -> Canvas:
    """Liquid crystal or lit, often with the unlit segments showing."""
    ground, colour = _screen_colours(rng)
    pen = Pen(rng, LATIN, size, "segments")
    texts = [tokens.filled_in(rng, _READINGS) for _ in range(pick(rng, (1, 1, 1, 2, 3)))]
    readings = [pen.write(text) for text in texts]
    unlit = [pen.write(re.sub(r"\d", "8", text)) for text in texts]
    pad, ghost = round(size * rng.uniform(0.25, 0.6)), pick(rng, (0, rng.uniform(0.04, 0.13)))
    step, right = max(ink.height for ink in unlit) + pad, max(ink.width for ink in unlit) + pad
    unit = Pen(rng, LATIN, max(size * 0.3, 10), "text").write(pick(rng, ("kWh", "V", "kg", "mA")))
    screen = blank(right + pad + pick(rng, (0, unit.width + pad)), len(texts) * step + pad, ground)
    for index, (ink, eights) in enumerate(zip(readings, unlit, strict=True)):
        baseline = pad + index * step + eights.rise
        faint = mixed(ground, colour, ghost)
        screen.stamp(eights.mask, right - eights.width, baseline - eights.rise, faint)
        _light(screen, ink, right - ink.width, baseline - ink.rise, colour, ground)
    if screen.image.width > right + pad:
        screen.write(unit, right + pad, pad, colour)
    return _housed(rng, screen, script, size)


def odometer(rng: Generator, script: Script, size: float) -> Canvas:
    """Digits on drums, which read as one number."""
    pen = Pen(rng, LATIN, size, "text", bold=rng.random() < 0.5)
    text = tokens.filled_in(rng, "0" * int(rng.integers(4, 9)))
    pitch, height = round(size * rng.uniform(0.8, 1.35)), round(size * rng.uniform(1.1, 1.6))
    drum, colour = pick(rng, ((grey(20), grey(235)), (grey(20), grey(235)), (grey(230), grey(20))))
    window, red = blank(pitch * len(text), height, drum), len(text) - rng.integers(4)
    divider = pick(rng, (BLACK, grey(rng.uniform(60, 220))))
    for index in range(len(text)):
        cell = index * pitch, 0, (index + 1) * pitch, height
        window.draw.rectangle(
            cell, (190, 40, 35) if index >= red else drum, divider, pitch // 12 + 1
        )
    ink = pen.spread(text, pitch)
    window.write(ink, (pitch - pen.write(text[0]).width) / 2, (height - ink.height) / 2, colour)
    return _housed(rng, window, script, size)


def number_plate(rng: Generator, script: Script, size: float) -> Canvas:
    ground = pick(rng, (grey(240), grey(240), (245, 200, 30), (25, 60, 170), grey(20), vivid(rng)))
    colour, pad = contrasting(rng, ground, 110), round(size * rng.uniform(0.2, 0.4))
    pen = Pen(rng, LATIN, size, pick(rng, ("text", "typed")), bold=True)
    lines = [_filled(pen, pick(rng, _PLATES))]
    if rng.random() < 0.5:
        region = Pen(rng, script, max(0.35 * size, 10), "text").line(lines[0].width, 2)
        lines.insert(pick(rng, (0, 1)), region)
    ink, band = stack(lines, pad // 2 + 2, 0.5), pick(rng, (0, round(0.45 * size)))
    plate = blank(ink.width + 2 * pad + band, ink.height + 2 * pad, ground)
    plate.draw.rectangle((0, 0, band, plate.image.height), (20, 50, 160))
    frame = 0, 0, plate.image.width - 1, plate.image.height - 1
    plate.draw.rounded_rectangle(frame, pad // 2, None, colour, pad // 5 + 1)
    plate.write(ink, band + pad, pad, colour)
    return plate


def dot_matrix(rng: Generator, script: Script, size: float) -> Canvas:
    """A batch code sprayed on packaging, or a sign made of lamps."""
    size, sprayed = min(max(size * 0.7, 18), 60), rng.random() < 0.6
    pen = Pen(rng, LATIN if sprayed else script, size, "typed", dots=True, capitals=sprayed)
    lines = [
        _filled(pen, pick(rng, _BATCHES)) if sprayed and rng.random() < 0.8 else pen.line(500, 4)
        for _ in range(rng.integers(1, 6))
    ]
    ground = pick(rng, (WHITE, grey(rng.uniform(150, 240)), any_colour(rng)))
    ground, colour = (ground, contrasting(rng, ground, 110)) if sprayed else _screen_colours(rng)
    ink, pad = (
        stack(lines, round(size * rng.uniform(0.2, 0.8)), 0),
        round(size * rng.uniform(0.3, 1)),
    )
    sheet = blank(ink.width + 2 * pad, ink.height + 2 * pad, ground)
    _light(sheet, ink, pad, pad, colour, ground)
    return sheet


def metal_plate(rng: Generator, script: Script, size: float) -> Canvas:
    """Lettering in relief, as on a plaque, a bank card, a tyre or a casting."""
    ground = pick(rng, (grey(rng.uniform(40, 200)), mixed(any_colour(rng), grey(128), 0.4)))
    pen = Pen(rng, script, max(size * 0.7, 20), "text", capitals=True, bold=True)
    lines = [
        pen.line(500, 3) if rng.random() < 0.6 else _filled(pen, pick(rng, _PLATES + _BATCHES))
        for _ in range(rng.integers(1, 4))
    ]
    ink, pad = stack(lines, pen.size // 2, 0.5), round(pen.size * rng.uniform(0.4, 1))
    plate = blank(ink.width + 2 * pad, ink.height + 2 * pad, ground)
    write_in_relief(rng, plate, ink, pad, ground, pen.size)
    return plate


def _filled(pen: Pen, forms: str) -> Ink:
    return pen.join([pen.number(form) for form in forms.split()])


def _screen_colours(rng: Generator) -> tuple[Colour, Colour]:
    if rng.random() < 0.5:
        return grey(rng.uniform(0, 40)), pick(rng, _LIGHTS)
    crystal = pick(rng, ((150, 165, 135), (175, 180, 175), (110, 170, 240), (160, 205, 60)))
    return crystal, mixed(crystal, BLACK, rng.uniform(0.5, 0.95))


def _light(sheet: Canvas, ink: Ink, x: int, y: int, colour: Colour, ground: Colour) -> None:
    """Writes with a halo, if the ink is brighter than the ground."""
    if sum(colour) > sum(ground):
        sheet.stamp(cv2.blur(np.pad(ink.mask, 4), (7, 7)) // 2, x - 4, y - 4, colour)
    sheet.write(ink, x, y, colour)


def _housed(rng: Generator, screen: Canvas, script: Script, size: float) -> Canvas:
    """The screen in a case, with small print above and below."""
    if rng.random() < 0.25:
        return screen
    ground = pick(rng, (grey(rng.uniform(180, 250)), grey(rng.uniform(20, 70)), any_colour(rng)))
    pen = Pen(rng, script, max(size * rng.uniform(0.22, 0.4), 10), "text")
    (width, height), pad = screen.image.size, pen.size
    above, below = (
        stack([pen.line(width, 4) for _ in range(rng.integers(1, 3))], pad // 2, 0.5) for _ in "ab"
    )
    top, colour = above.height + 2 * pad, contrasting(rng, ground, 90)
    inner = max(width, above.width, below.width)
    case = blank(inner + 2 * pad, top + height + below.height + 2 * pad, ground)
    for ink, y in ((above, pad), (below, top + height + pad)):
        case.write(ink, pad + (inner - ink.width) / 2, y, colour)
    case.lay(screen, rectangle(width, height) + np.array([pad + (inner - width) // 2, top]))
    return case
