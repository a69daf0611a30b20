"""What is printed over a finished page: rubber stamps, seals, watermarks and serial numbers."""

import numpy as np
from numpy.random import Generator

from tfcrpn.data.synthetic.arcs import Arc
from tfcrpn.data.synthetic.canvas import Canvas, blank, pose, rectangle, sheet_of
from tfcrpn.data.synthetic.chance import Colour, any_colour, contrasting, grey, log_uniform, pick
from tfcrpn.data.synthetic.graphics import icon
from tfcrpn.data.synthetic.ink import stack
from tfcrpn.data.synthetic.pen import Pen
from tfcrpn.data.synthetic.scripts import LATIN, Script

_INKS = ((200, 25, 35), (200, 25, 35), (35, 50, 160), (95, 40, 140), (25, 25, 25), (20, 110, 60))


def seal(rng: Generator, script: Script, radius: int, colour: Colour) -> Canvas:
    """Lettering round the inside of a ring, with a word or an emblem in the middle."""
    sheet, middle = blank(2 * radius, 2 * radius, colour, 0), (radius, radius)
    size = max(radius * rng.uniform(0.15, 0.26), 9)
    tracking = pick(rng, (0, 0, rng.uniform(0.1, 0.4)))
    pen = Pen(rng, script, size, "text", capitals=True, bold=rng.random() < 0.6, tracking=tracking)
    track = radius - 1.1 * size
    sheet.draw.circle(
        middle, radius - 1, None, colour, max(round(radius * rng.uniform(0, 0.05)), 1)
    )
    if rng.random() < 0.5:
        sheet.draw.circle(middle, track - 0.9 * size, None, colour)
    upper = rng.uniform(2.6, 5.2)  # radians
    for side, span in ((1, upper), (-1, 5.3 - upper)):
        tries = (pen.line(span * track) for _ in range(4))
        ink = max(tries, key=lambda ink: ink.width * (ink.width <= span * track))
        if ink.width <= span * track:
            flat = sheet_of(ink, colour)
            arc = Arc(flat.image.size, side * track)
            corner = arc.origin + np.array([radius, radius - side * track])
            sheet.lay(arc.bend(flat), rectangle(*arc.size) + corner)
    room = 2 * (track - 1.2 * size)
    centre = pen.line(room, 2)
    if centre.width < room and rng.random() < 0.5:
        sheet.write(centre, radius - centre.width / 2, radius - centre.height / 2, colour)
    elif room > 16 and rng.random() < 0.7:
        side = round(0.6 * room)
        sheet.stamp(icon(rng, side), radius - side / 2, radius - side / 2, colour)
    return sheet


def badge(rng: Generator, script: Script, radius: int) -> Canvas:
    """A seal on a disc, as round logos and shop signs are."""
    ground = any_colour(rng)
    disc = blank(2 * radius, 2 * radius, ground, 0)
    disc.draw.circle((radius, radius), radius - 1, ground)
    disc.lay(seal(rng, script, radius, contrasting(rng, ground)), rectangle(*disc.image.size))
    return disc


def add_stamp(rng: Generator, page: Canvas, script: Script) -> None:
    colour = pick(rng, _INKS)
    if rng.random() < 0.45:
        sheet = seal(rng, script, int(rng.integers(45, 110)), colour)
    else:
        pen = Pen(rng, script, log_uniform(rng, 12, 34), "text", capitals=True, bold=True)
        lines = [pen.line(220, 2), pen.number("00/00/00 00-AAA-0000")][: rng.integers(1, 3)]
        sheet = sheet_of(stack(lines, pen.size // 2, 0.5), colour, pen.size // 2)
        if rng.random() < 0.6:
            sheet.draw.rectangle((0, 0, *np.subtract(sheet.image.size, 1)), None, colour, 2)
    middle = rng.uniform(0.15, 0.85, 2) * page.image.size
    _press(page, sheet, pose(rng, sheet.image.size, rng.normal(0, 0.25), 0) + middle, 0.8)


def add_watermark(rng: Generator, page: Canvas, script: Script) -> None:
    pen = Pen(rng, script, log_uniform(rng, 35, 100), "text", capitals=True, bold=True)
    sheet = sheet_of(pen.line(600, 2), pick(rng, (grey(110), grey(110), *_INKS)))
    outline = pose(rng, sheet.image.size, pick(rng, (-1, -1, -1, 1, 0)) * rng.uniform(0.3, 0.9), 0)
    middle = rng.uniform(0.35, 0.65, 2) * page.image.size
    _press(page, sheet, outline + middle, rng.uniform(0.15, 0.5))


def add_serial_number(rng: Generator, page: Canvas, margin: int, colour: Colour) -> None:
    """Sideways, in the right margin."""
    pen = Pen(rng, LATIN, margin * rng.uniform(0.35, 0.6), pick(rng, ("text", "typed")), bold=True)
    sheet = sheet_of(pen.number("00000000 0000000000 AA000000"), colour)
    width, height = page.image.size
    outline = pose(rng, sheet.image.size, pick(rng, (1, 1, -1)) * np.pi / 2, 0)
    page.overprint(sheet, outline + np.array([width - margin / 2, rng.uniform(0.2, 0.8) * height]))


def seals(rng: Generator, page: Canvas, script: Script) -> None:
    """Fills a square page with one seal, or with up to four."""
    count = pick(rng, (1, 2, 2))
    cell = page.image.width // count
    for place in rng.permutation(list(np.ndindex(count, count)))[: rng.integers(2, 5)]:
        sheet = seal(rng, script, int(min(cell, 500) * rng.uniform(0.28, 0.49)), pick(rng, _INKS))
        outline = pose(rng, sheet.image.size, pick(rng, (0, rng.normal(0, 0.4))), 0)
        page.lay(sheet, outline + (place + 0.5) * cell)


def _press(page: Canvas, sheet: Canvas, outline: np.ndarray, opacity: float) -> None:
    sheet.image.putalpha(sheet.image.getchannel("A").point(lambda alpha: alpha * opacity))
    page.overprint(sheet, outline)
