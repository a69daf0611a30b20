"""Documents, receipts and screenshots: columns filled from the top with random blocks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image

from tfcrpn.data.synthetic.backgrounds import clouds
from tfcrpn.data.synthetic.canvas import SIDE, Canvas, blank
from tfcrpn.data.synthetic.chance import (
    Colour,
    any_colour,
    contrasting,
    grey,
    log_uniform,
    pick,
    pick_weighted,
)
from tfcrpn.data.synthetic.graphics import barcode, chart, icon, icon_row
from tfcrpn.data.synthetic.scripts import LATIN, filled_in
from tfcrpn.data.synthetic.typesetting import Ink, Pen, Unit, any_script

Blocks = dict[Callable[["Column"], None], int]  # how often each is drawn


@dataclass
class Column:
    """A strip of a page. Each block method draws at `y` and moves it down."""

    page: Canvas
    pen: Pen
    paper: Colour
    left: int
    width: int
    y: int = 0

    def __post_init__(self) -> None:
        self.rng, self.size = self.pen.rng, self.pen.size
        self.colour = contrasting(self.rng, self.paper, 110)
        self.leading = round(
            self.size * (self.rng.uniform(1.15, 1.7) + 0.4 * self.pen.script.joined)
        )

    def fill(self, blocks: Blocks) -> None:
        while self.y < self.page.image.height:
            pick_weighted(self.rng, blocks)(self)
            self.y += round(self.size * self.rng.uniform(0.2, 1))

    def paragraph(self) -> None:
        for share in [1] * self.rng.integers(1, 10) + [self.rng.random()]:
            line = self.pen.line(self.width * share)
            self._put(line, (self.width - line.width) * self.pen.script.joined)
            self.y += self.leading

    def heading(self) -> None:
        size, bold = self.size * self.rng.uniform(1.1, 2.6), self.rng.random() < 0.5
        pen = Pen(self.rng, self.pen.unit, self.pen.script, size, bold=bold)
        line = pen.line(self.width, int(self.rng.integers(1, 6)))
        self.y += max(line.rise - self.size, 0) + self.size // 3
        self._put(line, (self.width - line.width) * pick(self.rng, (0, 0.5)), self._accent())
        self.y += self.leading + line.height - line.rise

    def table(self) -> None:
        count = max(1, int(self.width / (self.size * self.rng.uniform(5, 12))))
        cell, step = self.width // count, self.leading + self.size // 2
        numeric = self.rng.random(count) < 0.6
        rule = pick(self.rng, (None, self.colour, self._tint(0.3)))
        stripe = pick(self.rng, (None, self._tint(0.08)))
        for row in range(self.rng.integers(3, 11)):
            for index in range(count):
                left, top = self.left + index * cell, self.y - self.size // 4
                box = left, top, left + cell, top + step
                self.page.draw.rectangle(box, stripe if stripe and row % 2 else self.paper, rule)
                ink = self.pen.number() if numeric[index] else self.pen.line(cell - self.size, 2)
                if ink.width < cell - self.size:
                    self._put(ink, index * cell + self.size // 2)
            self.y += step

    def grid(self) -> None:
        """Codes of one form in unruled rows, whose columns could pass for stacked letters."""
        pen = Pen(self.rng, self.pen.unit, LATIN, self.size, monospaced=self.rng.random() < 0.3)
        form = "".join(self.rng.choice(pick(self.rng, (["A"], ["0"], ["A", "0"])), 7))
        form = form[: self.rng.integers(2, 8)]
        codes = [pen.write(filled_in(self.rng, form)) for _ in range(30)]
        gap = self.rng.uniform(0.5 if pen.unit == "words" else 1.5, 2.5)
        step = max(code.width for code in codes) + round(gap * self.size)
        for _ in range(self.rng.integers(4, 30)):
            for x in range(0, self.width, step):
                self._put(pick(self.rng, codes), x)
            self.y += self.leading

    def listing(self) -> None:
        pen = Pen(
            self.rng, self.pen.unit, LATIN, self.size, prose=True, monospaced=True, compounds=0.5
        )
        for _ in range(self.rng.integers(3, 14)):
            indent = 2 * self.size * int(self.rng.integers(3))
            self._put(pen.line(self.width - indent, int(self.rng.integers(1, 7))), indent)
            self.y += self.leading

    def prices(self) -> None:
        for _ in range(self.rng.integers(2, 9)):
            price = self.pen.number()
            room = self.width - price.width - 2 * self.size
            if (item := self.pen.line(room, 3)).width <= room:
                self._put(item, 0)
            self._put(price, self.width - price.width)
            self.y += self.leading

    def menu(self) -> None:
        indent = round(1.8 * self.size)
        for _ in range(self.rng.integers(2, 7)):
            self.page.stamp(icon(self.rng, self.size), self.left, self.y + 2, self.colour)
            self._put(self.pen.line(self.width - indent, int(self.rng.integers(1, 5))), indent)
            self.y += self.leading + self.size // 2

    def buttons(self) -> None:
        x, pad = 0, self.size * 3 // 4
        face = pick(self.rng, (self.paper, any_colour(self.rng)))
        colour = contrasting(self.rng, face, 100)
        rim, radius = pick(self.rng, (face, colour)), int(self.rng.integers(pad))
        while x + (label := self.pen.line(self.width / 3, 2)).width + 2 * pad < self.width:
            left, right = self.left + x, self.left + x + label.width + 2 * pad
            box = left, self.y, right, self.y + 2 * self.size
            self.page.draw.rounded_rectangle(box, radius, face, rim)
            self._put(label, x + pad, colour, drop=self.size // 3)
            x += label.width + 3 * pad
        self.y += 2 * self.size

    def icons(self) -> None:
        size = round(self.size * self.rng.uniform(1, 2))
        mask = icon_row(self.rng, size, int(self.rng.integers(2, 10)))[:, : self.width]
        self.page.stamp(mask, self.left, self.y, pick(self.rng, (self.colour, self._accent())))
        self.y += size

    def link(self) -> None:
        line, colour = self.pen.line(self.width, 4), self._accent()
        if self._put(line, 0, colour):
            y = self.y + self.size + 2
            self.page.draw.line((self.left, y, self.left + line.width, y), colour)
        self.y += self.leading

    def rule(self) -> None:
        dash = pick(self.rng, (2, self.size // 2, self.width))
        dashes = (np.arange(self.width) % (dash + 3) < dash).astype(np.uint8) * 255
        self.page.stamp(
            np.tile(dashes, (pick(self.rng, (1, 2)), 1)), self.left, self.y, self.colour
        )
        self.y += 3

    def figure(self) -> None:
        height = int(self.rng.integers(40, 160))
        picture = Image.fromarray(clouds(self.rng)[:height, : self.width])
        self.page.image.paste(picture, (self.left, self.y))
        self.y += height

    def plot(self) -> None:
        width = int(self.rng.integers(self.width // 3, self.width))
        height = round(log_uniform(self.rng, 24, 240))
        self.page.stamp(chart(self.rng, width, height), self.left, self.y, self._accent())
        self.y += height

    def bars(self) -> None:
        mask = barcode(self.rng, self.width * 2 // 3, 3 * self.size)
        self.page.stamp(mask, self.left + self.width // 6, self.y, self.colour)
        self.y += len(mask)

    def _accent(self) -> Colour:
        return contrasting(self.rng, self.paper)

    def _tint(self, strength: float) -> Colour:
        """The paper, with that much ink mixed in."""
        red, green, blue = (1 - strength) * np.array(self.paper) + strength * np.array(self.colour)
        return int(red), int(green), int(blue)

    def _put(self, ink: Ink, x: float, colour: Colour | None = None, drop: int = 0) -> bool:
        """Writes on the current baseline, unless the ink would leave the column."""
        top = self.y + drop + self.size - ink.rise
        fits = 0 <= x <= self.width - ink.width and 0 <= top < self.page.image.height - ink.height
        if fits:
            self.page.write(ink, self.left + x, top, colour or self.colour)
        return fits


def document(rng: Generator, unit: Unit) -> Canvas:
    paper = pick(rng, (_paper(rng), _paper(rng), grey(255), grey(255), grey(rng.uniform(0, 50))))
    page = blank(SIDE, SIDE, paper)
    size, typed = log_uniform(rng, 10, 30), rng.random() < 0.08
    pen = Pen(rng, unit, any_script(rng, unit), size, prose=True, monospaced=typed)
    margin, gutter = int(rng.integers(6, 50)), 2 * pen.size
    count = pick(rng, (1, 1, 2, 3 if pen.size < 15 else 1))
    step = (SIDE - 2 * margin + gutter) // count
    mixed: Blocks = {Column.paragraph: 8, Column.heading: 3, Column.table: 3, Column.rule: 1}
    crowded: Blocks = {Column.paragraph: 1}
    illustrated = mixed | {Column.figure: 1, Column.plot: 1, Column.menu: 1}
    technical: Blocks = {Column.grid: 3, Column.listing: 2, Column.table: 1, Column.heading: 1}
    blocks = pick(rng, (crowded, mixed, illustrated, technical))
    for index in range(count):
        Column(page, pen, paper, margin + index * step, step - gutter, margin).fill(blocks)
    return page


def receipt(rng: Generator, unit: Unit) -> Canvas:
    paper, width = _paper(rng), int(rng.integers(280, 480))
    page = blank(width, SIDE, paper)
    pen = Pen(rng, unit, any_script(rng, unit), width / rng.uniform(18, 26), monospaced=True)
    column = Column(page, pen, paper, pen.size, width - 2 * pen.size, pen.size)
    column.heading()
    column.fill({Column.prices: 6, Column.rule: 4, Column.heading: 1, Column.bars: 1})
    return page


def screenshot(rng: Generator, unit: Unit) -> Canvas:
    shade = pick(rng, (245, 245, 28))
    page = blank(SIDE, SIDE, grey(shade))
    pen = Pen(rng, unit, any_script(rng, unit), log_uniform(rng, 10, 24), prose=True)
    narrow: Blocks = {Column.menu: 3, Column.buttons: 3, Column.link: 2, Column.icons: 2}
    wide = narrow | {Column.paragraph: 4, Column.heading: 3, Column.table: 3}
    wide |= {Column.figure: 1, Column.plot: 2, Column.listing: 1}
    left = 0
    for right in (*pick(rng, ((), (170,), (220,), (320,), (160, 460))), SIDE):
        paper = any_colour(rng) if rng.random() < 0.15 else grey(shade + rng.uniform(-14, 11))
        page.draw.rectangle((left, 0, right, SIDE), paper)
        column = Column(page, pen, paper, left + 12, right - left - 24, 10)
        column.fill((wide if column.width > 220 else narrow) | {Column.rule: 2})
        left = right
    return page


def dashboard(rng: Generator, unit: Unit) -> Canvas:
    """Charts and icons, with no text."""
    paper = pick(rng, (grey(255), _paper(rng), grey(rng.uniform(0, 50)), any_colour(rng)))
    page, pen = blank(SIDE, SIDE, paper), Pen(rng, unit, LATIN, log_uniform(rng, 12, 40))
    step = SIDE // int(rng.integers(1, 5))
    others = pick(rng, (0, 1))
    blocks: Blocks = {Column.plot: 4, Column.icons: 3 * others, Column.rule: others}
    for left in range(0, SIDE - step + 1, step):
        Column(page, pen, paper, left + 10, step - 20, 10).fill(blocks)
    return page


def _paper(rng: Generator) -> Colour:
    red = int(rng.integers(215, 256))
    return red, red - int(rng.integers(8)), red - int(rng.integers(25))
