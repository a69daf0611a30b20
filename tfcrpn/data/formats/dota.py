"""DOTA: a text file for each picture, with rows of `x1 y1 ... x4 y4 category difficult`.

It is told from ICDAR rows by its folder, its `imagesource:` title, or its last two columns.
"""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from tfcrpn.data.choices import choose
from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import UNREADABLE, Outline, make_sample
from tfcrpn.data.rows import GAP, NUMBER, read_table, split_numbers
from tfcrpn.data.samples import Sample

_ROW = re.compile(rf'((?:{NUMBER}{GAP}){{8}})"?([^\s,"]+)"?(?:{GAP}([012])(?:\.0*)?)?')


def is_marked(path: Path, rows: Sequence[str]) -> bool:
    titled = any(row.lower().lstrip('"').startswith(("imagesource:", "gsd:")) for row in rows[:2])
    return titled or path.parent.name.lower().startswith("labeltxt")


def fits(rows: Sequence[str], where: Path, read_as: Collection[str]) -> bool:
    """Whether a set's rows end in a category and a flag, and not in text such as "Gate 1"."""
    matches = [match for row in rows if (match := _ROW.fullmatch(row)) and match[3]]
    if not rows or len(matches) < 0.9 * len(rows):
        return False
    categories = {match[2] for match in matches}
    if len(categories) <= len(matches) / 2 or all(match[3] == "0" for match in matches):
        return True
    return choose(f"{where}: its rows may be", ("icdar", "dota"), read_as) == "dota"


def _parse_row(row: str) -> Outline:
    if not (match := _ROW.fullmatch(row)):
        raise ValueError(f"expected four corners, a category, and 0 or 1, got {row[:80]!r}")
    # 2 marks what was cut when a large picture was tiled.
    return Outline(split_numbers(match[1])[0], match[3] in ("1", "2") or match[2] == UNREADABLE)


def read(path: Path, pictures: Pictures, rows: Sequence[str]) -> list[Sample]:
    is_empty = all(re.match('"?(imagesource|gsd):', row, re.IGNORECASE) for row in rows)
    outlines = () if is_empty else read_table(path, _parse_row)
    return [make_sample(pictures.by_stem(path), outlines, apply_exif=None)]
