"""Blocks of running text."""

from tfcrpn.data.synthetic import tokens
from tfcrpn.data.synthetic.chance import brightness, contrasting, log_uniform, mixed, pick, vivid
from tfcrpn.data.synthetic.column import Column
from tfcrpn.data.synthetic.pen import Pen
from tfcrpn.data.synthetic.scripts import LATIN


def paragraph(column: Column) -> None:
    rng = column.rng
    align = pick(rng, (column.pen.script.right_to_left,) * 7 + (0.5,))
    for share in [1] * rng.integers(1, 9) + [rng.random()]:
        if not column.full:
            line = column.pen.line(column.width * share)
            column.row([(line, (column.width - line.width) * align)])


def faint_paragraph(column: Column) -> None:
    colour = column.colour
    levels = log_uniform(column.rng, 18, 70)
    column.colour = column.tint(levels / abs(brightness(colour) - brightness(column.paper)))
    paragraph(column)
    column.colour = colour


def marked_paragraph(column: Column) -> None:
    """Struck out, underlined, highlighted or inverted, in whole lines or in part."""
    rng, size = column.rng, column.size
    for _ in range(rng.integers(1, 7)):
        line = column.pen.line(column.width * rng.uniform(0.3, 1))
        if line.width > column.width or column.full:
            return
        start, end = pick(rng, ((0, 1), (0, 1), sorted(rng.random(2))))
        start, end = start * line.width, end * line.width
        mark = pick(rng, ("strike", "strike", "underline", "underline", "highlight", "invert"))
        height, colour = sum(column.extent([(line, 0)])), column.colour
        if mark == "highlight":
            column.box(start, column.y, end - start, height, mixed(column.paper, vivid(rng), 0.45))
        elif mark == "invert":
            column.box(-3, column.y, line.width + 6, height - 1, colour)
            colour = column.paper
        baseline = column.row([(line, 0)], colour)
        if mark in ("strike", "underline"):
            drop = -rng.uniform(0.22, 0.4) if mark == "strike" else rng.uniform(0, 0.2)
            colour = pick(rng, (colour, colour, column.accent()))
            for offset in pick(rng, ((0,), (0,), (0,), (0, 2 + size // 12))):
                column.stroke(start, end, baseline + drop * size + offset, colour)


def heading(column: Column) -> None:
    rng = column.rng
    size, bold = column.size * rng.uniform(1.1, 2.6), rng.random() < 0.6
    _title(column, Pen(rng, column.pen.script, size, pick(rng, ("any", "text")), bold=bold))


def spaced_heading(column: Column) -> None:
    rng = column.rng
    style, capitals = pick(rng, (column.pen.style, "text")), rng.random() < 0.85
    size, tracking = column.size * rng.uniform(1, 2.2), rng.uniform(0.2, 1.8 if capitals else 1)
    _title(column, Pen(rng, column.pen.script, size, style, capitals=capitals, tracking=tracking))


def bullets(column: Column) -> None:
    """A list whose numbers or bullets stand either within a space of the items, or well apart."""
    rng, pen = column.rng, column.pen
    form, apart = pick(rng, ("0.", "0)", "(A)", "A.", "0", "0.0", "", "")), rng.random() < 0.5
    indent = round(column.size * rng.uniform(3, 4)) if form else column.size
    for _ in range(rng.integers(2, 8)):
        item = pen.line((column.width - indent) * rng.uniform(0.3, 1))
        if not form:
            middle = column.left + 2, column.row([(item, indent)]) - 0.3 * column.size
            column.page.draw.circle(middle, column.size / 7, column.colour)
        elif apart:
            column.row([(pen.number(form), 0), (item, indent)])
        else:
            column.row([(pen.join([pen.number(form), item]), 0)])


def listing(column: Column) -> None:
    rng = column.rng
    pen = Pen(rng, LATIN, column.size, "typed", prose=True, compounds=0.5)
    numbered = rng.random() < 0.4
    for number in range(1, rng.integers(4, 14)):
        indent = column.size * (2 * int(rng.integers(3)) + 3 * numbered)
        code = pen.line(column.width - indent, int(rng.integers(1, 7)))
        column.row([(pen.write(str(number)), 0)] * numbered + [(code, indent)])


def long_codes(column: Column) -> None:
    rng = column.rng
    pen = Pen(rng, LATIN, column.size, pick(rng, ("typed", "text")))
    for _ in range(rng.integers(1, 6)):
        before = [pen.word()] * (rng.random() < 0.3)
        room = column.width - sum(ink.width + pen.space for ink in before)
        code = pen.write(text := tokens.long_code(rng))
        if code.width > room:
            code = pen.write(text[: max(int(len(text) * room / code.width) - 2, 1)])
        column.row([(pen.join([*before, code]), 0)])


def passport_zone(column: Column) -> None:
    rng = column.rng
    length = pick(rng, (30, 36, 44, 44))
    pitch = max(int(column.width / length * rng.uniform(0.75, 1)), 5)
    pen = Pen(rng, LATIN, pitch * rng.uniform(1.2, 1.55), "typed")
    for _ in range(pick(rng, (2, 2, 3, 6))):
        column.row([(pen.spread(tokens.passport_line(rng, length), pitch), 0)])
        column.y += pitch // 2


def _title(column: Column, pen: Pen) -> None:
    rng = column.rng
    line = pen.line(column.width, int(rng.integers(1, 6)))
    cells = [(line, (column.width - line.width) * pick(rng, (0, 0.5)))]
    colour, pad = pick(rng, (column.colour, column.accent())), pen.size // 4
    if rng.random() < 0.15:
        height = sum(column.extent(cells)) + 2 * pad
        column.box(-pad, column.y, column.width + 2 * pad, height, colour)
        colour = contrasting(rng, colour, 100)
    column.y += pad
    column.row(cells, colour)
    column.y += pad
