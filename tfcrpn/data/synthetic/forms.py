"""Blocks of a form: printed captions, with entries that are typed or written by hand."""

from dataclasses import dataclass

import numpy as np

from tfcrpn.data.synthetic import tokens
from tfcrpn.data.synthetic.chance import Colour, pick
from tfcrpn.data.synthetic.column import Column
from tfcrpn.data.synthetic.ink import Ink, row
from tfcrpn.data.synthetic.pen import Pen


@dataclass(eq=False)
class Form:
    """Its methods are blocks. The column's pen prints the captions, and this one the entries."""

    pen: Pen
    colour: Colour

    def blanks(self, column: Column) -> None:
        """Captions followed by entries, on underlines or without."""
        rng, size = column.rng, max(column.size, self.pen.size)
        width = column.width // pick(rng, (1, 1, 2, 2, 3))
        underlined, tab = rng.random() < 0.7, pick(rng, (0, 0.4 * width))
        gap, spacing = round(1.4 * size), round(size * rng.uniform(0.1, 1.3))
        for _ in range(rng.integers(1, 6)):
            fields = [
                (x, self._caption(column, 0.35 * width), self._entry(0.5 * width))
                for x in range(0, column.width - width + 1, width)
            ]
            rise, drop = column.extent([(ink, 0) for _, *inks in fields for ink in inks])
            baseline = column.y + rise
            for x, caption, entry in fields:
                if caption.width > width - gap:
                    continue
                start = max(tab, caption.width + gap + rng.uniform(0, 2 * size))
                filled = rng.random() < 0.8 and start + entry.width <= width - gap
                if filled and not tab and rng.random() < 0.4:
                    close = round(column.size * rng.uniform(0.4, 0.9))
                    column.put(row([caption, entry], close).as_line(size), x, baseline)
                else:
                    column.put(caption, x, baseline)
                    if filled:
                        column.put(entry, x + start, baseline - pick(rng, (0, 1, 2)), self.colour)
                if underlined:
                    under = baseline + pick(rng, (-1, 0, 1, 2, 3))
                    column.stroke(x + caption.width + 3, x + width - size // 2, under)
            column.y += rise + drop + spacing

    def boxes(self, column: Column) -> None:
        """Ruled boxes, each with a caption in its corner and an entry below."""
        rng = column.rng
        gap = round(1.4 * max(column.size, self.pen.size))
        for _ in range(rng.integers(1, 5)):
            shares = np.cumsum([0, *rng.uniform(1, 3, rng.integers(1, 5))])
            edges = (column.width * shares / shares[-1]).astype(int).tolist()
            boxes = list(zip(edges, np.diff(edges).tolist(), strict=False))
            captions = [self._caption(column, width - gap) for _, width in boxes]
            entries = [self._entry(0.7 * width) for _, width in boxes]
            top = column.y
            for inks, colour, slide in ((captions, column.colour, 0), (entries, self.colour, 0.5)):
                rise, drop = column.extent([(ink, 0) for ink in inks])
                for ink, (x, width) in zip(inks, boxes, strict=True):
                    slack = width - gap - ink.width
                    if slack >= 0 and rng.random() > 0.4 * slide:
                        start = x + 3 + slack * slide * rng.random()
                        column.put(ink, start, column.y + rise + 1, colour)
                column.y += rise + drop + int(rng.integers(column.size // 2))
            for x, width in boxes:
                column.box(x, top, width, column.y - top, rim=column.colour)

    def check_boxes(self, column: Column) -> None:
        """Boxes and their ticks are not text."""
        rng, size = column.rng, column.size
        step, side = column.width // int(rng.integers(2, 6)), round(size * rng.uniform(0.7, 1.1))
        indent = side + round(size * rng.uniform(0.4, 1))
        for _ in range(rng.integers(1, 5)):
            places = range(0, column.width - step + 1, step)
            cells = [(column.pen.line(step - indent - 2 * size, 3), x + indent) for x in places]
            baseline, free = column.row(cells), 0
            for (caption, _), x in zip(cells, places, strict=True):
                if x >= free:
                    column.box(x, baseline - side, side, side, rim=column.colour)
                    if rng.random() < 0.3:
                        tick = np.array([(0.1, -0.6), (0.45, -0.1), (1.1, -1.2)]) * side
                        tick += column.left + x, baseline
                        column.page.draw.line(tick.ravel().tolist(), self.colour, 1 + size // 12)
                free = x + indent + caption.width
            column.y += size // 3

    def comb(self, column: Column) -> None:
        """A box for each character of a word."""
        rng, pen = column.rng, self.pen
        column.row([(self._caption(column, column.width / 2), 0)])
        pitch, height = round(pen.size * rng.uniform(1.05, 1.5)), round(1.5 * pen.size)
        count = min(int(rng.integers(4, 22)), column.width // pitch)
        teeth = pick(rng, (height, height, height // 3))
        for x in range(0, count * pitch, pitch):
            column.box(x, column.y + height - teeth, pitch, teeth, rim=column.tint(0.8))
        text = tokens.filled_in(rng, pick(rng, "0A?") * int(rng.integers(2, max(count, 2) + 1)))
        start = max((pitch - pen.write(text[0]).width) // 2, 0)
        column.put(pen.spread(text, pitch), start, column.y + round(0.76 * height), self.colour)
        column.y += height

    def remarks(self, column: Column) -> None:
        """Ruled lines, some of them written on."""
        rng = column.rng
        column.row([(self._caption(column, column.width / 2), 0)])
        written = int(rng.integers(4))
        for index in range(rng.integers(1, 5)):
            cells = [(self.pen.line(column.width * rng.uniform(0.5, 0.95)), 4)] * (index < written)
            column.stroke(0, column.width, column.row(cells, self.colour) + int(rng.integers(3)))
            column.y += column.size // 3

    def _caption(self, column: Column, width: float) -> Ink:
        pen = column.pen
        if not pen.script.cased or column.rng.random() < 0.4:
            return pen.line(width, 4)
        last = pen.write(pick(pen.rng, (str.upper, str.title))(pen.script.spell(pen.rng)) + ":")
        before = pen.line(width - last.width, 2)
        return pen.join([before, last]) if before.width + last.width < width else last

    def _entry(self, width: float) -> Ink:
        rng = self.pen.rng
        if rng.random() < 0.35:
            return self.pen.number(pick(rng, (tokens.NUMBERS, tokens.AMOUNTS, tokens.LONE)))
        return self.pen.line(width, int(rng.integers(1, 6)))
