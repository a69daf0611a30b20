"""Whole pages: which pens, columns and blocks make a document, a form, a receipt or a screen."""

from numpy.random import Generator

from tfcrpn.data.synthetic import prose, stamps, tables, widgets
from tfcrpn.data.synthetic.canvas import SIDE, Canvas, blank
from tfcrpn.data.synthetic.chance import (
    WHITE,
    Colour,
    any_colour,
    contrasting,
    grey,
    log_uniform,
    mixed,
    pick,
    pick_weighted,
)
from tfcrpn.data.synthetic.column import Blocks, Column
from tfcrpn.data.synthetic.fonts import Style
from tfcrpn.data.synthetic.forms import Form
from tfcrpn.data.synthetic.patterns import tiled
from tfcrpn.data.synthetic.pen import Pen
from tfcrpn.data.synthetic.scripts import LATIN, Script

_PLAIN: Blocks = {prose.paragraph: 10, prose.marked_paragraph: 1, prose.faint_paragraph: 0.5}
_MIXED: Blocks = {
    **_PLAIN,
    prose.heading: 3,
    prose.spaced_heading: 1.5,
    prose.bullets: 2,
    tables.table: 3,
    tables.prices: 1,
    widgets.rule: 1,
}
_ILLUSTRATED: Blocks = {**_MIXED, widgets.figure: 1, widgets.labelled_plot: 4, widgets.menu: 1}
_EDITED: Blocks = {prose.marked_paragraph: 4, prose.faint_paragraph: 2, prose.paragraph: 1}
_TECHNICAL: Blocks = {tables.grid: 1, prose.listing: 2, prose.long_codes: 4, prose.heading: 1}
_TABULAR: Blocks = {tables.table: 6, tables.grid: 1, tables.prices: 2, prose.heading: 1}
_BALLPOINT = ((25, 35, 130), (30, 60, 170), (25, 25, 30), (70, 70, 75), (170, 30, 35))


def document(rng: Generator, script: Script) -> Canvas:
    paper = _any_paper(rng)
    page, size = blank(SIDE, SIDE, paper), log_uniform(rng, 8, 30)
    pen = Pen(rng, script, size, _body_style(rng), prose=True)
    margin, gutter = int(rng.integers(6, 50)), 2 * pen.size
    count = pick(rng, (1, 1, 2, 3 if pen.size < 15 else 1))
    step = (SIDE - 2 * margin + gutter) // count
    blocks = pick(rng, (_PLAIN, _MIXED, _MIXED, _ILLUSTRATED, _EDITED, _TECHNICAL))
    for index in range(count):
        Column(page, pen, paper, margin + index * step, step - gutter, margin).fill(blocks)
    if rng.random() < 0.15:
        stamps.add_watermark(rng, page, script)
    return page


def title_page(rng: Generator, script: Script) -> Canvas:
    """Spaced titles among rows of icons, which differ from them only in their shapes."""
    paper, margin = _any_paper(rng), int(rng.integers(10, 80))
    page, pen = blank(SIDE, SIDE, paper), Pen(rng, script, log_uniform(rng, 10, 26), "text")
    blocks: Blocks = {prose.spaced_heading: 5, widgets.icons: 4, prose.heading: 1, widgets.rule: 1}
    Column(page, pen, paper, margin, SIDE - 2 * margin, margin).fill(blocks, pick(rng, (2, 3, 6)))
    return page


def ledger(rng: Generator, script: Script) -> Canvas:
    paper, margin = _any_paper(rng), int(rng.integers(6, 60))
    page = blank(SIDE, SIDE, paper)
    pen = Pen(rng, script, log_uniform(rng, 9, 28), _body_style(rng))
    Column(page, pen, paper, margin, SIDE - 2 * margin, margin).fill(_TABULAR, 2)
    return page


def form(rng: Generator, script: Script) -> Canvas:
    paper, margin = pick(rng, (WHITE, WHITE, _paper(rng))), int(rng.integers(24, 60))
    page, size = blank(SIDE, SIDE, paper), pick(rng, (rng.uniform(7, 12), log_uniform(rng, 9, 19)))
    printed = Pen(rng, script, size, _body_style(rng), prose=True, capitals=rng.random() < 0.35)
    column = Column(page, printed, paper, margin, SIDE - 2 * margin, margin // 2)
    column.colour = grey(rng.uniform(0, 50))
    if rng.random() < 0.35:
        hand = Pen(rng, script, max(size * rng.uniform(1.1, 1.7), 13), "handwritten", prose=True)
        entries = Form(hand, pick(rng, _BALLPOINT))
    else:
        typewriter = Pen(rng, script, max(size * rng.uniform(1, 1.3), 9), "typed", prose=True)
        entries = Form(typewriter, grey(rng.uniform(0, 70)))
    blocks: Blocks = {
        entries.blanks: 8,
        entries.boxes: pick(rng, (0, 2, 8)),
        entries.check_boxes: 2,
        entries.comb: 0.7,
        entries.remarks: 1.5,
        prose.paragraph: 1.5,
        prose.marked_paragraph: 0.5,
        prose.heading: 1.5,
        prose.spaced_heading: 0.4,
        prose.bullets: 0.6,
        tables.table: 1.2,
        widgets.rule: 1.5,
    }
    column.fill(blocks, pick(rng, (1, 2, 5)))
    if rng.random() < 0.5:
        stamps.add_serial_number(rng, page, margin, column.colour)
    if rng.random() < 0.3:
        stamps.add_stamp(rng, page, script)
    return page


def receipt(rng: Generator, script: Script) -> Canvas:
    paper, width = _paper(rng), int(rng.integers(280, 600))
    page, size = blank(width, SIDE, paper), width / rng.uniform(18, 32)
    dots, capitals = size > 14 and rng.random() < 0.35, rng.random() < 0.6
    style: Style = pick(rng, ("typed", "typed", "text"))
    pen = Pen(rng, script, size, style, dots=dots, capitals=capitals)
    column = Column(page, pen, paper, pen.size, width - 2 * pen.size, pen.size)
    column.colour = mixed(paper, pick(rng, (grey(0), grey(0), (40, 30, 120))), rng.uniform(0.45, 1))
    prose.heading(column)
    extras: Blocks = {prose.heading: 1, prose.paragraph: 1, widgets.bars: 0.7, tables.table: 0.5}
    column.fill({tables.prices: 6, widgets.rule: 4, **extras})
    return page


def notebook(rng: Generator, script: Script) -> Canvas:
    """Handwriting on ruled, squared or plain paper."""
    paper = pick(rng, (WHITE, _paper(rng)))
    page = blank(SIDE, SIDE, paper)
    pen = Pen(rng, script, log_uniform(rng, 15, 44), "handwritten", prose=True)
    step, margin = round(pen.size * rng.uniform(1.45, 2.3)), int(rng.integers(10, 80))
    rule = mixed(paper, pick(rng, ((60, 120, 220), grey(40))), rng.uniform(0.15, 0.7))
    ruling, colour = pick(rng, ("lines", "lines", "squares", "none")), pick(rng, _BALLPOINT)
    if ruling != "none":
        for at in range(0, SIDE, step):
            page.draw.line((0, at, SIDE, at), rule)
            x = at if ruling == "squares" else margin - 5
            page.draw.line((x, 0, x, SIDE), rule)
    column = Column(page, pen, paper, margin, SIDE - margin - 6)
    for baseline in range(step, SIDE, step):
        if rng.random() < 0.88:
            indent = rng.uniform(0, pen.size)
            line = pen.line((column.width - indent) * min(rng.uniform(0.3, 2), 1))
            column.put(line, indent, baseline - int(rng.integers(4)), colour)
    return page


def vertical_page(rng: Generator, script: Script) -> Canvas:
    """Paragraphs that run downwards, in columns from right to left."""
    paper = _any_paper(rng)
    page, colour = blank(SIDE, SIDE, paper), contrasting(rng, paper, 110)
    pen = Pen(rng, script, log_uniform(rng, 12, 44), pick(rng, ("text", "any")))
    pitch, step = round(pen.size * rng.uniform(1, 1.2)), round(pen.size * rng.uniform(1.45, 2.3))
    letters, margin, ruled = list(pen.letters(70)), int(rng.integers(10, 60)), rng.random() < 0.2
    tier = (SIDE - margin) // pick(rng, (1, 1, 2))
    most = (tier - 2 * pen.size) // pitch
    for top in range(margin, SIDE - tier + 1, tier):
        for x in range(SIDE - margin - pen.size // 2, pick(rng, (40, 40, 300)), -step):
            count = pick(rng, (most, most, int(rng.integers(1, most + 1))))
            ink = pen.spread("".join(rng.choice(letters, count)), pitch, downwards=True)
            page.write(ink, x - ink.width / 2, top, colour)
            if ruled:
                page.draw.line((x - step // 2, top, x - step // 2, top + most * pitch), colour)
    return page


def identity_card(rng: Generator, script: Script) -> Canvas:
    """Fields, codes and a machine-readable zone, mostly on a faint security pattern."""
    paper = pick(rng, (WHITE, mixed(WHITE, any_colour(rng), 0.25)))
    page = blank(SIDE, SIDE, paper)
    if rng.random() < 0.6:
        page.stamp(tiled(rng, SIDE, SIDE), 0, 0, mixed(paper, any_colour(rng), 0.2))
    size = log_uniform(rng, 10, 22)
    column = Column(page, Pen(rng, script, size, "text"), paper, 14, SIDE - 28, 14)
    entries = Form(Pen(rng, LATIN, 1.2 * size, "typed", capitals=True), column.colour)
    column.fill({prose.passport_zone: 3, prose.long_codes: 2, entries.blanks: 2, widgets.bars: 0.4})
    return page


def sealed_page(rng: Generator, script: Script) -> Canvas:
    page = blank(SIDE, SIDE, pick(rng, (WHITE, _paper(rng))))
    stamps.seals(rng, page, script)
    return page


def screenshot(rng: Generator, script: Script) -> Canvas:
    shade = pick(rng, (245, 245, 28))
    page = blank(SIDE, SIDE, grey(shade))
    pen = Pen(rng, script, log_uniform(rng, 10, 24), "text", prose=True)
    narrow: Blocks = {widgets.menu: 3, widgets.buttons: 3, widgets.link: 2, widgets.icons: 2}
    wide: Blocks = {
        **narrow,
        prose.paragraph: 3,
        prose.faint_paragraph: 1,
        prose.heading: 3,
        prose.listing: 1,
        prose.long_codes: 1,
        tables.table: 3,
        widgets.figure: 1,
        widgets.plot: 1,
        widgets.labelled_plot: 1.5,
    }
    left = 0
    for right in (*pick(rng, ((), (170,), (220,), (320,), (160, 460))), SIDE):
        paper = any_colour(rng) if rng.random() < 0.15 else grey(shade + rng.uniform(-14, 11))
        page.draw.rectangle((left, 0, right, SIDE), paper)
        column = Column(page, pen, paper, left + 16, right - left - 32, 10)
        column.fill({**(wide if column.width > 220 else narrow), widgets.rule: 2})
        left = right
    return page


def dashboard(rng: Generator, script: Script) -> Canvas:
    """Charts and icons, with no text."""
    paper = pick(rng, (_any_paper(rng), _any_paper(rng), any_colour(rng)))
    page, pen = blank(SIDE, SIDE, paper), Pen(rng, script, log_uniform(rng, 12, 40))
    step = SIDE // int(rng.integers(1, 5))
    others = pick(rng, (0, 1))
    blocks: Blocks = {widgets.plot: 4, widgets.icons: 3 * others, widgets.rule: others}
    for left in range(0, SIDE - step + 1, step):
        Column(page, pen, paper, left + 10, step - 20, 10).fill(blocks)
    return page


def _body_style(rng: Generator) -> Style:
    styles: dict[Style, float] = {"text": 68, "typed": 24, "any": 8}
    return pick_weighted(rng, styles)


def _any_paper(rng: Generator) -> Colour:
    return pick(rng, (_paper(rng), _paper(rng), WHITE, WHITE, WHITE, grey(rng.uniform(0, 50))))


def _paper(rng: Generator) -> Colour:
    red = int(rng.integers(215, 256))
    return red, red - int(rng.integers(8)), red - int(rng.integers(25))
