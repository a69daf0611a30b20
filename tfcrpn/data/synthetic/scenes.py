"""Signs, bare lettering, drawings and patterns, scattered over a background."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.random import Generator

from tfcrpn.data.synthetic import tokens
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
from tfcrpn.data.synthetic.fonts import Style
from tfcrpn.data.synthetic.graphics import chart, icon, icon_row
from tfcrpn.data.synthetic.ink import Ink, stack
from tfcrpn.data.synthetic.patterns import pattern
from tfcrpn.data.synthetic.pen import Pen
from tfcrpn.data.synthetic.scripts import Script

_HEADLINE_SIZE = 160


class Scene:
    """Lays sheets on a background so that none covers another. `flat` ones face the viewer."""

    def __init__(self, rng: Generator, canvas: Canvas, *, flat: bool = False) -> None:
        self.rng, self.canvas, self.flat = rng, canvas, flat
        self._taken = shapely.Polygon()

    def add_patterns(self, count: int) -> None:
        rng = self.rng
        for _ in range(count):
            size = int(log_uniform(rng, 120, 900)), int(log_uniform(rng, 25, 700))
            outline = pose(rng, size, any_angle(rng, 0.1), rng.random())
            self.canvas.lay(pattern(rng, *size), outline + rng.uniform(0, SIDE, 2))

    def add(self, sheet: Canvas) -> None:
        if (outline := self._place(sheet.image.size)) is not None:
            self.canvas.lay(sheet, outline)

    def add_signs(self, scripts: Sequence[Script], count: int, drawings: float) -> None:
        """`drawings` is the share that have no text."""
        rng = self.rng
        largest = pick(rng, (40, 70, 110))
        sizes = sorted((log_uniform(rng, 12, largest) for _ in range(count)), reverse=True)
        if self._taken.is_empty and rng.random() < 0.12:
            sizes = [_HEADLINE_SIZE, *sizes[-3:]]
        for size in sizes:
            drawn = rng.random() < drawings
            ink = _drawing(rng, size) if drawn else _lettering(rng, pick(rng, scripts), size)
            padding = int(size * rng.uniform(0.2, 0.7)) + 2
            extent = ink.width + 2 * padding, ink.height + 2 * padding
            arc = _any_arc(rng, extent) if rng.random() < 0.12 and extent[0] < 900 else None
            outline = self._place(arc.size if arc else extent, filling=size == _HEADLINE_SIZE)
            if outline is not None:
                sign = _sign(rng, self.canvas, outline, ink, padding, size)
                self.canvas.lay(arc.bend(sign) if arc else sign, outline)

    def _place(self, size: tuple[int, int], *, filling: bool = False) -> np.ndarray | None:
        """Takes a free outline for a sheet, if one is found."""
        rng = self.rng
        angle, slant = any_angle(rng, 0.09), pick(rng, (0, 0.4, 1))
        if self.flat:
            angle, slant = pick(rng, (0, 0, angle)), 0
        outline = pose(rng, size, angle, slant)
        span = np.ptp(outline, axis=0).max()
        if filling or span > 1.1 * SIDE:
            outline *= rng.uniform(0.8, 1.1) * SIDE / span
        # Now and then a sheet runs out of the frame.
        inset = np.minimum(0.45 * np.ptp(outline, axis=0), SIDE / 2)
        places = outline + rng.uniform(inset, SIDE - inset, (16, 1, 2))
        free = places[~shapely.intersects(self._taken, shapely.polygons(places))]
        if not len(free):
            return None
        self._taken |= shapely.Polygon(free[0])
        return free[0]


def _any_arc(rng: Generator, extent: tuple[int, int]) -> Arc:
    tightest = max(extent[0] / 2.8, 1.5 * extent[1])
    return Arc(extent, tightest * log_uniform(rng, 1, 4) * pick(rng, (1, 1, -1)))


def _drawing(rng: Generator, size: float) -> Ink:
    side, roll = round(size), rng.random()
    if roll < 0.4:
        mask = icon(rng, side)
    elif roll < 0.75:
        mask = icon_row(rng, min(side, 70), int(rng.integers(2, 9)))
    else:
        height = min(round(side * rng.uniform(1.5, 3)), 240)
        mask = chart(rng, round(height * log_uniform(rng, 1, 4)), height)
    return Ink(mask)


def _lettering(rng: Generator, script: Script, size: float) -> Ink:
    def pen(scale: float) -> Pen:
        tracking = log_uniform(rng, 0.12, 1.4) if rng.random() < 0.15 else 0
        style: Style = pick(rng, ("any", "any", "text"))
        bold = rng.random() < 0.45
        return Pen(rng, script, max(size * scale, 11), style, bold=bold, tracking=tracking)

    first = pen(1)
    if rng.random() < (0.35 if script.square else 0.06 * script.cased):
        pitch = round(size * rng.uniform(1.05, 1.35) * (1 if script.square else 0.85))
        return first.spread(first.letters(int(rng.integers(2, 9))), pitch, downwards=True)
    if rng.random() < 0.15:
        return first.number(tokens.SHORT)
    if size == _HEADLINE_SIZE:
        return first.line(4 * size, 2)
    rest = pick(rng, (first, first, None)) or pen(rng.uniform(0.4, 0.8))
    width, most = rng.uniform(0.3, 1) * SIDE, pick(rng, (1, 1, 2, 2, 3, 5, 12))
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
