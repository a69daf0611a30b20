"""Signs, bare lettering, drawings and patterns, scattered over a background."""

import numpy as np
import shapely
from numpy.random import Generator

from tfcrpn.data.synthetic.arcs import Arc
from tfcrpn.data.synthetic.canvas import SIDE, Canvas, blank, pose
from tfcrpn.data.synthetic.chance import (
    any_angle,
    any_colour,
    brightness,
    contrasting,
    grey,
    log_uniform,
    pick,
)
from tfcrpn.data.synthetic.effects import write_decorated
from tfcrpn.data.synthetic.graphics import chart, icon, icon_row
from tfcrpn.data.synthetic.patterns import pattern
from tfcrpn.data.synthetic.typesetting import Ink, Pen, Unit, any_script, stack

_HEADLINE_SIZE = 200


def add_patterns(rng: Generator, scene: Canvas, count: int) -> None:
    for _ in range(count):
        size = int(log_uniform(rng, 120, 900)), int(log_uniform(rng, 25, 700))
        outline = pose(rng, size, any_angle(rng, 0.1), rng.random())
        scene.lay(pattern(rng, *size), outline + rng.uniform(0, SIDE, 2))


def add_signs(
    rng: Generator, scene: Canvas, unit: Unit, *, flat: bool = False, drawings: float = 0.15
) -> None:
    """`flat` signs face the viewer, as on a screen. `drawings` is the share that have no text."""
    largest = pick(rng, (40, 70, 110))
    sizes = sorted(
        (log_uniform(rng, 13, largest) for _ in range(rng.integers(4, 18))), reverse=True
    )
    if rng.random() < 0.14:
        sizes = [_HEADLINE_SIZE, *sizes[-3:]]
    taken = shapely.Polygon()
    for size in sizes:
        ink = _drawing(rng, size) if rng.random() < drawings else _lettering(rng, unit, size)
        padding = int(size * rng.uniform(0.2, 0.7)) + 2
        extent = ink.width + 2 * padding, ink.height + 2 * padding
        arc = _any_arc(rng, ink, extent) if unit == "words" and rng.random() < 0.18 else None
        angle, slant = any_angle(rng, 0.09), pick(rng, (0, 0.4, 1))
        if flat:
            angle, slant = pick(rng, (0, 0, angle)), 0
        outline = pose(rng, arc.size if arc else extent, angle, slant)
        span = np.ptp(outline, axis=0)
        if size == _HEADLINE_SIZE:
            outline *= rng.uniform(0.75, 1.15) * SIDE / span.max()
        elif span.max() > 1.1 * SIDE:
            outline *= SIDE / span.max()
        # Now and then a sign runs out of the frame.
        inset = np.minimum(0.42 * np.ptp(outline, axis=0), SIDE / 2)
        places = outline + rng.uniform(inset, SIDE - inset, (12, 1, 2))
        free = places[~shapely.intersects(taken, shapely.polygons(places))]
        if len(free):
            taken |= shapely.Polygon(free[0])
            sign = _sign(rng, scene, free[0], ink, padding, size)
            scene.lay(arc.bend(sign) if arc else sign, free[0])


def _any_arc(rng: Generator, ink: Ink, extent: tuple[int, int]) -> Arc:
    """Gentle enough that every word still fills most of its rectangle."""
    widths, heights = (ink.boxes[:, 2:] - ink.boxes[:, :2]).T
    tightest = max(extent[0] / 2.5, 1.5 * extent[1], *(widths**2 / (5 * heights)))
    return Arc(extent, tightest * log_uniform(rng, 1, 3) * pick(rng, (1, 1, -1)))


def _drawing(rng: Generator, size: float) -> Ink:
    side, roll = round(size), rng.random()
    if roll < 0.4:
        mask = icon(rng, side)
    elif roll < 0.75:
        mask = icon_row(rng, min(side, 70), int(rng.integers(2, 9)))
    else:
        height = min(round(side * rng.uniform(1.5, 3)), 240)
        mask = chart(rng, round(height * log_uniform(rng, 1, 4)), height)
    return Ink(mask, np.empty((0, 4)), [])


def _lettering(rng: Generator, unit: Unit, size: float) -> Ink:
    script = any_script(rng, unit)

    def pen(scale: float) -> Pen:
        tracking = log_uniform(rng, 0.05, 0.6) if rng.random() < 0.16 else 0
        bold = rng.random() < 0.35
        return Pen(rng, unit, script, max(size * scale, 12), bold=bold, tracking=tracking)

    first = pen(1)
    if not script.joined and rng.random() < (0.4 if script.square else 0.11):
        return first.column()
    if size == _HEADLINE_SIZE:
        return first.line(4 * size, 2)
    rest = pick(rng, (first, first, None)) or pen(rng.uniform(0.4, 0.8))
    width, most = rng.uniform(0.3, 1) * SIDE, pick(rng, (1, 1, 2, 2, 3, 5, 12))
    most += 2 * (unit == "lines")
    lines = [first.line(width, most)]
    lines += [rest.line(width, most) for _ in range(pick(rng, (0, 0, 0, 1, 1, 2, 4)))]
    return stack(lines, round(size * rng.uniform(0.16, 0.55)), pick(rng, (0, 0.5, 0.5)))


def _sign(
    rng: Generator, scene: Canvas, outline: np.ndarray, ink: Ink, padding: int, size: float
) -> Canvas:
    """Paints the ink on a plate, or bare where what lies under `outline` lets it be read."""
    low, high = outline.min(axis=0).clip(0), outline.max(axis=0).clip(max=SIDE)
    under = np.asarray(scene.image.crop((*low, *high)).convert("L"))
    colour = contrasting(rng, grey(under.mean()))
    bare = np.mean(abs(under - brightness(colour)) < 45) < 0.04 and rng.random() < 0.8
    ground = colour if bare else any_colour(rng)

    width, height = ink.width + 2 * padding, ink.height + 2 * padding
    sign = blank(width, height, ground, 0)
    if not bare:
        colour = contrasting(rng, ground, 60)
        rim = pick(rng, (0, 0, padding // 4))
        radius = pick(rng, (0, 0, padding))
        sign.draw.rounded_rectangle((0, 0, width - 1, height - 1), radius, ground, colour, rim)
    if size > 22 and rng.random() < 0.45:
        write_decorated(rng, sign, ink, padding, colour, size)
    else:
        sign.write(ink, padding, padding, colour)
    return sign
