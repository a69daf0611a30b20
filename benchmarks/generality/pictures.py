"""The pictures of the benchmark. A name is the picture's group, two dashes and its variant."""

from collections.abc import Iterator
from typing import NamedTuple

from generality.content import ACCENTS, CHINESE, Author, div, grid, tag

SIZES = {10: 40, 14: 40, 20: 40, 32: 24, 64: 8, 128: 2}  # font size: words in a picture
ANGLES = range(0, 360, 30)
PATTERNS = (
    "repeating-linear-gradient(90deg,#222 0 4px,#eee 4px 13px)",
    "repeating-conic-gradient(#333 0 25%,#ddd 0 50%) 0 0/36px 36px",
    "radial-gradient(circle,#fff 30%,#c62828 33%) 0 0/22px 34px",
    "repeating-radial-gradient(#036 0 6px,#9cf 6px 18px)",
)


class Picture(NamedTuple):
    name: str
    body: str
    width: int = 960
    height: int = 640
    dark: bool = False


def pictures(author: Author) -> Iterator[Picture]:
    for group in (_everyday, _sizes, _angles, _shapes, _text_free):
        yield from group(author)


def _everyday(author: Author) -> Iterator[Picture]:
    for theme, dark in (("light", False), ("dark", True)):
        yield Picture(f"article--{theme}", author.article(), 900, 800, dark)
        yield Picture(f"app--{theme}", author.app(), 1280, 720, dark)
        yield Picture(f"table--{theme}", div(author.table(16), kind="sheet"), dark=dark)
        yield Picture(f"code--{theme}", author.code(28), 720, 640, dark)
    for index in range(6):
        yield Picture(f"banner--{index}", author.banner(), 960, 420)
    for index in range(4):
        signs = grid([author.sign() for _ in range(12)], 4, author.gradient())
        yield Picture(f"signs--{index}", signs, 1280, 720)
    page = div(tag("p", author.prose(1000)), "columns:2;column-gap:2.5em;font-size:15px", "sheet")
    yield Picture("crowded--page", page, 1100, 1200)


def _sizes(author: Author) -> Iterator[Picture]:
    for size, count in SIZES.items():
        for dark in (False, True)[: 1 + (count < 10)]:
            # Capitals are about 0.72 of the font size high; with the margin, a label is 0.86.
            style = f"font-size:{size / 0.86:.1f}px"
            cells = [div(author.label(), author.face() + style) for _ in range(count)]
            body = grid(cells, 1 + (count > 2) + 2 * (count > 8))
            yield Picture(f"size-{size:03}--{dark:d}", body, 1280, 720, dark)
    for word, size in (("SALE", 330), ("Open", 320), ("24", 600), ("Exit", 420)):
        body = grid([div(word, f"{author.face()}font-size:{size}px;line-height:0")], 1)
        yield Picture(f"size-frame--{word}", body, dark=word.istitle())


def _angles(author: Author) -> Iterator[Picture]:
    for degrees in (0, 90, 180, 270, 20, 135):
        side = 760 if degrees % 90 == 0 else 560
        page = div(author.article(1), f"width:{side}px;transform:rotate({degrees}deg)")
        yield Picture(f"turned-page--{degrees:03}", grid([page], 1), 800, 800)
    for index in range(6):
        cells = [
            div(
                author.label(),
                f"{author.face()}font-size:{author.randint(16, 28)}px;"
                f"transform:rotate({degrees + author.uniform(-10, 10):.0f}deg)",
            )
            for degrees in author.sample([*ANGLES] * 2, 2 * len(ANGLES))
        ]
        yield Picture(f"turned-words--{index}", grid(cells, 6), 1280, 860, dark=index % 2 == 1)
    for script, text in (("latin", author.label), ("chinese", lambda: author.sample(CHINESE, 6))):
        cells = [
            div(" ".join(text()[:7]).upper(), f"font-size:{author.randint(20, 38)}px", "vertical")
            for _ in range(16)
        ]
        yield Picture(f"vertical--{script}", grid(cells, 8))


def _shapes(author: Author) -> Iterator[Picture]:
    for size in (16, 30):
        style = f"font-size:{size}px;line-height:2.6;padding:8px;text-align:justify"
        yield Picture(f"long-lines--{size}", div(author.prose(3600 // size), style), 1400, 640)
    column = div("".join(author.article(1) + div("", "height:900px") for _ in range(14)))
    yield Picture("tall--600x20000", column, 600, 20000)
    strip = div(author.prose(36), "font-size:15px;line-height:20px;text-align:center")
    yield Picture("strip--2000x20", strip, 2000, 20, dark=True)
    fine_print = div(author.paragraphs(4), "font-size:25px;padding:0 105px")  # 6 points
    yield Picture("a4--300dpi", div(author.article(4), "font-size:42px") + fine_print, 2480, 3508)
    windows = [div(part, "width:1100px") for part in (author.app(), author.article()) * 2]
    yield Picture("4k--12px", grid(windows, 2, "font-size:12px"), 3840, 2160)


def _text_free(author: Author) -> Iterator[Picture]:
    for size, dark in ((16, False), (28, True), (72, False)):
        icons = [author.icon(f"color:{author.choice((*ACCENTS, 'inherit'))}") for _ in range(40)]
        yield Picture(f"text-free--icons-{size}", grid(icons, 8, f"font-size:{size}px"), dark=dark)
    toolbars = [div("".join(author.icon() for _ in range(7))) for _ in range(10)]
    yield Picture("text-free--toolbars", grid(toolbars, 2))
    for columns in (2, 4):
        charts = [author.chart() for _ in range(columns**2)]
        yield Picture(f"text-free--charts-{columns}", grid(charts, columns), dark=columns == 4)
    for index, pattern in enumerate(PATTERNS):
        yield Picture(f"text-free--pattern-{index}", div("", f"height:100%;background:{pattern}"))
    yield Picture("text-free--gradient", div("", "height:100%;" + author.gradient()))
    yield Picture("text-free--blank", "")
