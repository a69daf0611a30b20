"""ICDAR 2015 and 2013: a text file for each picture, and a row for each word.

377,117,463,117,465,130,378,130,Theatre     corners, clockwise from the text's top-left
158 128 411 181 "Footpath"                  left, top, right, bottom; or with commas
"""

import re
from pathlib import Path

from tfcrpn.data.files import read_rows
from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import UNREADABLE, Outline, make_sample, upright
from tfcrpn.data.samples import Sample

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_GAP = r"(?:\s*,\s*|\s+)"
_QUAD = re.compile(rf"({_NUMBER}({_GAP})(?:{_NUMBER}{_GAP}){{6}}{_NUMBER})(?:{_GAP}(.*))?")
_BOX = re.compile(rf'((?:{_NUMBER}{_GAP}){{3}}{_NUMBER})(?:{_GAP}(".*"|{UNREADABLE})?)?')


def parse_row(row: str) -> tuple[Outline, str]:
    """The outline, and whatever follows it."""
    if match := _QUAD.fullmatch(row):
        more, text = _further_corners(match[3] or "", gap=match[2])
        points = [*map(float, re.split(_GAP, match[1])), *more]
        return Outline(points, _is_unreadable(text), directed=True), text
    if match := _BOX.fullmatch(row):
        left, top, right, bottom = map(float, re.split(_GAP, match[1]))
        if right < left or bottom < top:
            raise ValueError(f"expected left, top, right, bottom, got {match[1]!r}")
        text = match[2] or ""
        return Outline(upright(left, top, right, bottom), _is_unreadable(text)), text
    raise ValueError(
        f'expected x1,y1,x2,y2,x3,y3,x4,y4,text or left,top,right,bottom,"text", got {row[:80]!r}'
    )


def _further_corners(rest: str, gap: str) -> tuple[list[float], str]:
    """Splits what follows the fourth corner into a polygon's other coordinates and the text."""
    fields = rest.split(gap)
    count = next((i for i, field in enumerate(fields) if not re.fullmatch(_NUMBER, field)), None)
    if count is None:
        # Three groups of digits or fewer are a transcription, such as 1,250,000.
        count = len(fields) if len(fields) > 3 else 0
    count -= count % 2
    return [*map(float, fields[:count])], gap.join(fields[count:])


def _is_unreadable(text: str) -> bool:
    # ICDAR 2017 MLT puts the name of the script before the text.
    return text.rstrip(", ").rpartition(",")[2].strip('" ') == UNREADABLE


def read(path: Path, pictures: Pictures) -> list[Sample]:
    outlines = (outline for outline, _ in read_rows(path, parse_row))
    return [make_sample(pictures.by_stem(path), outlines, apply_exif=False)]
