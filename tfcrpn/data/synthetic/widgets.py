"""Blocks of a user interface, and blocks that hold no text."""

import numpy as np
from PIL import Image

from tfcrpn.data.synthetic.backgrounds import clouds
from tfcrpn.data.synthetic.chance import any_colour, contrasting, log_uniform, pick
from tfcrpn.data.synthetic.column import Column
from tfcrpn.data.synthetic.graphics import barcode, chart, icon, icon_row


def menu(column: Column) -> None:
    rng, size = column.rng, column.size
    indent = round(1.8 * size)
    for _ in range(rng.integers(2, 7)):
        column.page.stamp(icon(rng, size), column.left, column.y, column.colour)
        column.row([(column.pen.line(column.width - indent, int(rng.integers(1, 5))), indent)])
        column.y += size // 2


def buttons(column: Column) -> None:
    """With words, or with one number each as in a pager or a keypad."""
    rng, size, pen = column.rng, column.size, column.pen
    x, pad, keys = 0, size * 3 // 4, rng.random() < 0.3
    face = pick(rng, (column.paper, any_colour(rng)))
    colour = contrasting(rng, face, 100)
    rim, radius = pick(rng, (face, colour)), int(rng.integers(pad + 1))
    while True:
        label = pen.number("0 0 00 A") if keys else pen.line(column.width / 3, 2)
        if x + label.width + 2 * pad >= column.width:
            break
        box = (
            column.left + x,
            column.y,
            column.left + x + label.width + 2 * pad,
            column.y + 2 * size,
        )
        column.page.draw.rounded_rectangle(box, radius, face, rim)
        column.put(label, x + pad, column.y + size * 4 // 3, colour)
        x += label.width + 3 * pad
    column.y += 2 * size


def link(column: Column) -> None:
    line, colour = column.pen.line(column.width, 4), column.accent()
    column.stroke(0, min(line.width, column.width), column.row([(line, 0)], colour) + 2, colour)


def icons(column: Column) -> None:
    rng = column.rng
    size = round(column.size * rng.uniform(0.9, 2.2))
    mask = icon_row(rng, size, int(rng.integers(2, 12)))[:, : column.width]
    left = column.left + pick(rng, (0, rng.random())) * (column.width - mask.shape[1])
    column.page.stamp(mask, left, column.y, pick(rng, (column.colour, column.accent())))
    column.y += size


def rule(column: Column) -> None:
    """Solid, dashed or dotted; single or double."""
    dash = pick(column.rng, (2, column.size // 2, column.width))
    dashes = (np.arange(column.width) % (dash + 3) < dash).astype(np.uint8) * 255
    rows = np.array(pick(column.rng, ([1], [1], [1, 1], [1, 0, 0, 1])), np.uint8)
    column.page.stamp(np.outer(rows, dashes), column.left, column.y, column.colour)
    column.y += len(rows)


def figure(column: Column) -> None:
    height = int(column.rng.integers(40, 160))
    picture = Image.fromarray(clouds(column.rng)[:height, : column.width])
    column.page.image.paste(picture, (column.left, column.y))
    column.y += height


def plot(column: Column) -> None:
    width = int(column.rng.integers(column.width // 3, column.width))
    height = round(log_uniform(column.rng, 24, 240))
    column.page.stamp(chart(column.rng, width, height), column.left, column.y, column.accent())
    column.y += height


def labelled_plot(column: Column) -> None:
    """A chart with numbers along both axes."""
    rng, size, pen = column.rng, column.size, column.pen
    indent, step = 3 * size, round(size * rng.uniform(1.6, 3.5))
    width, height = column.width - indent, step * int(rng.integers(2, 6))
    column.page.stamp(chart(rng, width, height), column.left + indent, column.y, column.accent())
    form = pick(rng, ("0", "00", "0.0", "00%", "-0"))
    for baseline in range(column.y + size, column.y + height, step):
        column.put(tick := pen.number(form), indent - tick.width - size // 2, baseline)
    column.y += height + size // 3
    form = pick(rng, ("0", "00", "0000", "A0"))
    column.row([(pen.number(form), x) for x in range(indent, column.width, step + 3 * size)])


def bars(column: Column) -> None:
    """A barcode, mostly with its number below."""
    mask = barcode(column.rng, column.width * 2 // 3, 3 * column.size)
    column.page.stamp(mask, column.left + column.width // 6, column.y, column.colour)
    column.y += len(mask) + 1
    if column.rng.random() < 0.6:
        number = column.pen.number("0000000000000")
        column.row([(number, (column.width - number.width) / 2)])
