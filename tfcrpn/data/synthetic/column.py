"""A strip of a page, filled from the top with blocks."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tfcrpn.data.synthetic.canvas import Canvas
from tfcrpn.data.synthetic.chance import Colour, contrasting, mixed, pick_weighted
from tfcrpn.data.synthetic.ink import LEAST_GAP, MARGIN, Ink
from tfcrpn.data.synthetic.pen import Pen

# A block draws at the column's `y` and moves it down. The numbers say how often each is drawn.
Blocks = Mapping[Callable[["Column"], None], float]
Cell = tuple[Ink, float]  # with its distance from the column's left edge


@dataclass
class Column:
    page: Canvas
    pen: Pen
    paper: Colour
    left: int
    width: int
    y: int = 0

    def __post_init__(self) -> None:
        self.rng, self.size = self.pen.rng, self.pen.size
        self.colour = contrasting(self.rng, self.paper, 110)
        self.leading = round(self.size * self.rng.uniform(1.1, 1.7))
        self.gap = math.ceil(LEAST_GAP * self.size)

    @property
    def full(self) -> bool:
        return self.y >= self.page.image.height

    def fill(self, blocks: Blocks, spacing: float = 1) -> None:
        while not self.full:
            pick_weighted(self.rng, blocks)(self)
            self.y += 1 + round(self.size * self.rng.uniform(0.2, spacing))

    def extent(self, cells: Sequence[Cell]) -> tuple[int, int]:
        """How far a row reaches above and below its baseline, with its labels' margins."""
        margin = math.ceil(MARGIN * self.size)
        rise = max([round(0.75 * self.size), *(ink.rise for ink, _ in cells)])
        drop = max([round(0.2 * self.size), *(ink.height - ink.rise for ink, _ in cells)])
        return rise + margin, drop + margin

    def row(self, cells: Sequence[Cell], colour: Colour | None = None) -> int:
        """Writes cells from left to right, and moves down a line. Returns their baseline.

        A cell that would crowd the one before is left out.
        """
        rise, drop = self.extent(cells)
        baseline, free = self.y + rise, 0.0
        for ink, x in cells:
            if x >= free and self.put(ink, x, baseline, colour):
                free = x + ink.width + self.gap
        self.y += max(self.leading, rise + drop)
        return baseline

    def put(self, ink: Ink, x: float, baseline: int, colour: Colour | None = None) -> bool:
        """Writes the ink, unless it would leave the column."""
        top = baseline - ink.rise
        fits = 0 <= x <= self.width - ink.width and 0 <= top < self.page.image.height - ink.height
        if fits:
            self.page.write(ink, self.left + x, top, colour or self.colour)
        return fits

    def stroke(self, start: float, end: float, y: float, colour: Colour | None = None) -> None:
        """A horizontal rule."""
        ends = self.left + start, y, self.left + end, y
        self.page.draw.line(ends, colour or self.colour, 1 + self.size // 20)

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        fill: Colour | None = None,
        rim: Colour | None = None,
    ) -> None:
        if fill or rim:
            left = self.left + x
            self.page.draw.rectangle((left, y, left + width, y + height), fill, rim)

    def accent(self) -> Colour:
        return contrasting(self.rng, self.paper)

    def tint(self, strength: float) -> Colour:
        """The paper, with that much ink mixed in."""
        return mixed(self.paper, self.colour, strength)
