"""ICDAR 2015 and 2013, and the many sets like them: a file for each picture, a row for each word.

377,117,463,117,465,130,378,130,Theatre     corners, clockwise from the text's top-left
158 128 411 181 "Footpath"                  left, top, right, bottom; or with commas

Scripts also put a number before the corners, or every x before the first y.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np
import shapely

from tfcrpn.data.choices import choose
from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import (
    MAX_COORDINATE,
    UNREADABLE,
    Outline,
    is_boxlike,
    make_sample,
    upright,
)
from tfcrpn.data.rows import GAP, NUMBER, first_rows, read_table, without_titles
from tfcrpn.data.samples import Sample

_QUAD = re.compile(rf"({NUMBER}({GAP})(?:{NUMBER}{GAP}){{6}}{NUMBER})(?:{GAP}(.*))?")
# Text without quotes must not look like the rest of a damaged row of corners.
_BOX = re.compile(rf'((?:{NUMBER}{GAP}){{3}}{NUMBER})(?:{GAP}(".*"|[^-+.,\d\s][^,]*))?')
_FIRST = re.compile(rf"({NUMBER}){GAP}(.*)")
_EVIDENCE = 1000  # rows that a set's order of columns is judged by
_MARGIN = 0.3  # in the share of rows that look like text, by which an order is ruled out


def is_row(row: str) -> bool:
    return bool(_QUAD.fullmatch(row) or _BOX.fullmatch(row))


def sample_rows(files: Sequence[Path]) -> list[str]:
    """Rows from all over a set."""
    spread = files[:: len(files) // 100 + 1]
    rows = [row for file in spread for row in without_titles(first_rows(file)) if is_row(row)]
    return rows[:: len(rows) // _EVIDENCE + 1]


def column_order(
    rows: Sequence[str], where: Path, read_as: Collection[str], number_first: str = "index-first"
) -> str:
    """The order under which a set's rows outline text. Under a wrong one, they twist."""
    rows = [row for row in rows if _QUAD.fullmatch(row)]
    shares = {
        order: _share_like_text(rows, order) for order in ("icdar", number_first, "xs-then-ys")
    }
    best = max(shares.values())
    if best <= 0.5:
        return next((order for order in shares if order in read_as), "icdar")
    possible = [order for order, share in shares.items() if share > best - _MARGIN]
    return choose(f"{where}: its rows may be", possible, read_as)


def _share_like_text(rows: Sequence[str], order: str) -> float:
    quads, simple = [], 0
    for row in rows:
        try:
            outline, _ = _parse_row(row, order)
        except ValueError:
            continue  # reported with its line, if this order is chosen
        if len(outline.points) == 4:
            quads.append(outline.points)
        # Any polygon without text would pass for a number, a shorter polygon, and a number.
        elif not (order.endswith("-first") and re.fullmatch(NUMBER, outline.text)):
            simple += shapely.Polygon(outline.points).is_valid
    return (is_boxlike(np.reshape(quads, (-1, 4, 2))).sum() + simple) / max(len(rows), 1)


def read_words(path: Path, order: str = "icdar") -> Iterator[tuple[Outline, str]]:
    """Each row's outline, and its text or score."""
    kinds = set()

    def parse(row: str) -> tuple[Outline, str]:
        parsed = _parse_row(row, order)
        # A row of corners that was cut short would pass for an upright box.
        kinds.add(bool(_QUAD.fullmatch(row)))
        if len(kinds) > 1:
            raise ValueError(f"rows of 4 and of 8 coordinates are mixed, at {row[:80]!r}")
        return parsed

    return read_table(path, parse)


def _parse_row(row: str, order: str) -> tuple[Outline, str]:
    first, rest = "", row
    if order.endswith("-first") and (match := _FIRST.fullmatch(row)):
        first, rest = match.groups()
    if match := _QUAD.fullmatch(rest):
        points, text = _split_corners(match[1], match[2], match[3] or "", order)
        outline = Outline(points, directed=order == "icdar", text=_transcription(text))
        return outline, first if order == "score-first" else text
    if not first and (match := _BOX.fullmatch(row)):
        left, top, right, bottom = map(float, re.split(GAP, match[1]))
        if right < left or bottom < top:
            raise ValueError(f"expected left, top, right, bottom, got {match[1]!r}")
        text = match[2] or ""
        return Outline(upright(left, top, right, bottom), text=_transcription(text)), text
    if first:
        raise ValueError(f"expected a number and then four corners, got {row[:80]!r}")
    raise ValueError(
        f'expected x1,y1,x2,y2,x3,y3,x4,y4,text or left,top,right,bottom,"text", got {row[:80]!r}'
    )


def _split_corners(eight: str, gap: str, rest: str, order: str) -> tuple[np.ndarray, str]:
    """A row's points and its text. Numbers after the first eight may belong to either."""

    def points(numbers: list[str]) -> np.ndarray:
        flat = np.array(numbers, float)
        return flat.reshape(2, -1).T if order == "xs-then-ys" else flat.reshape(-1, 2)

    # "10,20 50,20 50,30 10,30" is four pairs, but other mixtures hold decimal commas.
    commas = eight.count(",")
    if commas not in (0, 7) and (commas != 4 or re.match(r"\d+,\d|\d+\s+\d", rest)):
        raise ValueError(f"write decimals with a point, and one kind of separator; got {eight!r}")
    numbers, fields = re.split(GAP, eight), rest.split(gap)
    quad = points(numbers)
    count = len(list(takewhile(re.compile(NUMBER).fullmatch, fields))) // 2 * 2
    text = gap.join(fields[count:])
    # Two more are a figure such as 1,250,000, and not a fifth corner.
    if count == 0 or (count == 2 and (not text or text[0].isdigit())):
        return quad, rest
    polygon = points(numbers + fields[:count])
    return (polygon, text) if _continues(quad, polygon) else (quad, rest)


def _continues(quad: np.ndarray, polygon: np.ndarray) -> bool:
    """False if the first corners close a box, and the others are nowhere near or cross it."""
    if not abs(polygon).max() < MAX_COORDINATE:
        return False
    if not is_boxlike(quad[None])[0]:
        return True
    box, whole = shapely.MultiPoint(quad).convex_hull, shapely.Polygon(polygon)
    return whole.is_valid and whole.convex_hull.area < 1.5 * box.area


def _transcription(text: str) -> str:
    # ICDAR 2017 MLT puts the name of the script before the text.
    if text.rpartition(",")[2].strip('" ') == UNREADABLE:
        return UNREADABLE
    return text[1:-1] if re.fullmatch('".*"', text) else text


def read(path: Path, pictures: Pictures, order: str) -> list[Sample]:
    outlines = (outline for outline, _ in read_words(path, order))
    return [make_sample(pictures.by_stem(path), outlines, apply_exif=None)]
