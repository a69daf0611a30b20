"""Blocks of text in rows and columns."""

import functools
from collections.abc import Callable

import numpy as np

from tfcrpn.data.synthetic import tokens
from tfcrpn.data.synthetic.chance import contrasting, log_uniform, pick, pick_weighted
from tfcrpn.data.synthetic.column import Column
from tfcrpn.data.synthetic.ink import Ink
from tfcrpn.data.synthetic.pen import Pen
from tfcrpn.data.synthetic.scripts import LATIN


def table(column: Column) -> None:
    """Of words, amounts and lone characters; ruled or not, with inverted and empty cells."""
    rng = column.rng
    fields = _fields(column)
    rule = pick(rng, (None, None, column.colour, column.colour, column.tint(0.3)))
    grid, stripe = rng.random() < 0.7, pick(rng, (None, None, column.tint(rng.uniform(0.05, 0.3))))
    dark, header = pick(rng, (column.colour, column.accent())), rng.random() < 0.35
    inverted, empty = pick(rng, (0, 0, 0, 0.1, 0.5)), pick(rng, (0, 0, 0.15, 0.5))
    light, pad = contrasting(rng, dark, 100), round(column.size * rng.uniform(0, 0.9) ** 2)
    for index in range(rng.integers(3, 16)):
        if column.full:
            return
        inks = [write() for write, *_ in fields]
        rise, drop = column.extent([(ink, 0) for ink in inks])
        top, height = column.y, rise + drop + 2 * pad
        for ink, (_, x, width, align) in zip(inks, fields, strict=True):
            invert = (header and not index) or rng.random() < inverted
            fill = dark if invert else stripe if index % 2 else None
            column.box(x, top, width, height, fill, rule if grid else None)
            # Every cell keeps the same room to its right, so that neighbours never read as a line.
            slack = width - ink.width - column.gap
            if slack >= 0 and rng.random() >= empty:
                start = x + align * slack + (column.gap / 2 if pad else 2)
                column.put(ink, start, top + pad + rise, light if invert else None)
        if rule and not grid and fields:
            column.stroke(0, fields[-1][1] + fields[-1][2], top, rule)
        column.y += height


def grid(column: Column) -> None:
    """Codes of one form in unruled rows, whose columns could pass for stacked letters."""
    rng = column.rng
    pen = Pen(rng, LATIN, column.size, pick(rng, ("typed", "text")))
    form = pick(rng, "A0?") * int(rng.integers(1, 8))
    codes = [pen.number(form) for _ in range(20)]
    widest = max(code.width for code in codes)
    step = widest + round(column.gap * rng.uniform(1.25, 2.5))
    spaced = len(form) > 1 and rng.random() < 0.3
    for _ in range(rng.integers(4, 20)):
        if spaced:
            count = max(column.width // (widest + pen.space), 1)
            column.row([(pen.join([pick(rng, codes) for _ in range(count)]), 0)])
        elif not column.full:
            column.row([(pick(rng, codes), x) for x in range(0, column.width, step)])


def prices(column: Column) -> None:
    """Items with their quantities and prices, or contents with their page numbers."""
    rng, pen, size = column.rng, column.pen, column.size
    form = pick(rng, ("0.00 00.00", "0.00 00.00", "$0.00 $00.00", "0 00", tokens.AMOUNTS))
    quantity = pick(rng, ("1 1 1 0", "1 1 0", "0x", "0 00"))
    layout = pick(rng, ("first", "first", "joined", "middle", "middle", "none", "leaders"))
    indent = round(size * rng.uniform(2.8, 4.5)) * (layout == "first")
    end = column.width - pick(rng, (0, 0, 0, round(2.4 * size)))
    for _ in range(rng.integers(2, 10)):
        price, count = pen.number(form), pen.number(quantity)
        item = pen.line(0.5 * column.width - indent, 4)
        cells = [(pen.join([count, item]) if layout == "joined" else item, float(indent))]
        if layout == "first":
            cells.insert(0, (count, 0))
        elif layout == "middle":
            cells.append((count, 0.62 * end))
        cells.append((price, end - price.width))
        if end < column.width:
            cells.append((pen.number("A"), end + column.gap + 1))
        baseline = column.row(cells)
        length = end - price.width - item.width - size
        if layout == "leaders" and length > size:
            dots = (np.arange(length) % (size // 3 + 1) <= size // 12).astype(np.uint8) * 255
            x, thickness = column.left + item.width + size // 2, size // 12 + 1
            column.page.stamp(np.tile(dots, (thickness, 1)), x, baseline - thickness, column.colour)


def _fields(column: Column) -> list[tuple[Callable[[], Ink], int, int, float]]:
    """For each of a table's columns: what writes a cell, its place, its width and its alignment."""
    rng, pen, size = column.rng, column.pen, column.size
    mix = {"words": 3, "amounts": 3, "numbers": 1, "lone": 3}
    mix = pick(rng, (mix, mix, mix, {"lone": 1}, {"amounts": 1}, {"lone": 1, "words": 1}))
    room, roomy = column.width * pick(rng, (1, 1, rng.uniform(0.4, 1))), log_uniform(rng, 1, 1.8)
    fields: list[tuple[Callable[[], Ink], int, int, float]] = []
    x = 0
    while True:
        kind = pick_weighted(rng, mix)
        sizes = {"words": rng.uniform(6, 13), "amounts": 6.5, "numbers": 6.5, "lone": 2.7}[kind]
        width = round(size * sizes * roomy)
        if x + width > room:
            return fields
        if kind == "words":
            write = functools.partial(pen.line, width - column.gap, 3)
        else:
            forms = {"amounts": tokens.AMOUNTS, "numbers": tokens.NUMBERS, "lone": tokens.LONE}
            form = pick(rng, (forms[kind], filled := pick(rng, forms[kind].split()), filled))
            write = functools.partial(pick, rng, [pen.number(form) for _ in range(5)])
        fields.append((write, x, width, pick(rng, (0, 0.5, 0 if kind == "words" else 1))))
        x += width
