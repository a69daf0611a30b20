"""ICDAR 2015 and 2013: a text file for each picture, and a row for each word.

377,117,463,117,465,130,378,130,Theatre     corners, clockwise from the text's top-left
158 128 411 181 "Footpath"                  left, top, right, bottom; or with commas
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from tfcrpn.data.files import read_rows
from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import UNREADABLE, Outline, make_sample, upright
from tfcrpn.data.samples import Sample

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_GAP = r"(?:\s*,\s*|\s+)"
_QUAD = re.compile(rf"({_NUMBER}({_GAP})(?:{_NUMBER}{_GAP}){{6}}{_NUMBER})(?:{_GAP}(.*))?")
# Text without quotes must not look like the rest of a damaged row of corners.
_BOX = re.compile(rf'((?:{_NUMBER}{_GAP}){{3}}{_NUMBER})(?:{_GAP}(".*"|[^-+.,\d\s][^,]*))?')


def _plain(row: str) -> str:
    """Undoes what spreadsheets do: quotes round numbers, semicolons, and empty last columns."""
    if row.startswith('"'):
        row = row.replace('"', "")
    # Beside semicolons, a comma between digits may be a decimal point.
    if re.match(rf"{_NUMBER};", row) and not re.search(r"\d,\d", row):
        row = row.replace(";", ",")
    return row.rstrip(", ")


def is_row(row: str) -> bool:
    row = _plain(row)
    return bool(_QUAD.fullmatch(row) or _BOX.fullmatch(row))


def read_words(path: Path) -> Iterator[tuple[Outline, str]]:
    """Each row's outline, and whatever follows it."""
    kinds = set()

    def parse(row: str) -> tuple[Outline, str]:
        outline, text = _parse_row(_plain(row))
        # A row of corners that was cut short would pass for an upright box.
        kinds.add(outline.directed)
        if len(kinds) > 1:
            raise ValueError(f"rows of 4 and of 8 coordinates are mixed, at {row[:80]!r}")
        return outline, text

    return read_rows(path, parse)


def _parse_row(row: str) -> tuple[Outline, str]:
    if match := _QUAD.fullmatch(row):
        more, text = _further_corners(match[3] or "", gap=match[2])
        points = [*map(float, re.split(_GAP, match[1])), *more]
        return Outline(points, directed=True, text=_transcription(text)), text
    if match := _BOX.fullmatch(row):
        left, top, right, bottom = map(float, re.split(_GAP, match[1]))
        if right < left or bottom < top:
            raise ValueError(f"expected left, top, right, bottom, got {match[1]!r}")
        text = match[2] or ""
        return Outline(upright(left, top, right, bottom), text=_transcription(text)), text
    raise ValueError(
        f'expected x1,y1,x2,y2,x3,y3,x4,y4,text or left,top,right,bottom,"text", got {row[:80]!r}'
    )


def _further_corners(rest: str, gap: str) -> tuple[list[float], str]:
    """Splits what follows the fourth corner into a polygon's other coordinates and the text."""
    fields = rest.split(gap)
    count = len(list(takewhile(re.compile(_NUMBER).fullmatch, fields))) // 2 * 2
    text = gap.join(fields[count:])
    if count == 2 and (not text or text[0].isdigit()):
        return [], rest  # a figure such as 1,250,000, and not a fifth corner
    return [*map(float, fields[:count])], text


def _transcription(text: str) -> str:
    # ICDAR 2017 MLT puts the name of the script before the text.
    if text.rpartition(",")[2].strip('" ') == UNREADABLE:
        return UNREADABLE
    return text[1:-1] if re.fullmatch('".*"', text) else text


def read(path: Path, pictures: Pictures) -> list[Sample]:
    outlines = (outline for outline, _ in read_words(path))
    return [make_sample(pictures.by_stem(path), outlines, apply_exif=False)]
