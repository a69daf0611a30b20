"""SCUT-CTW1500: a file for each picture, and 14 points for each line of text, in three spellings.

left,top,right,bottom,dx1,dy1,...,dx14,dy14     the first release: offsets from left, top
x1,y1,...,x14,y14,####text                      the test set of the second
<box><label>text</label><segs>x1,y1,...</segs>  its training set, in XML
"""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import Outline, make_sample
from tfcrpn.data.rows import read_table, split_numbers
from tfcrpn.data.samples import Sample

_BEFORE_TEXT = "####"


def _has_text(numbers: list[float], rest: str) -> bool:
    return len(numbers) == 28 and rest.lstrip('"').startswith(_BEFORE_TEXT)


def _has_offsets(numbers: list[float]) -> bool:
    """Offsets span their box, as the last 14 points of a 16-point polygon would not."""
    if len(numbers) < 30:  # a row that lost a column is still this format's, and an error
        return False
    corner, opposite, *offsets = np.reshape(numbers[:30], (-1, 2))
    size = opposite - corner
    misfit = abs(np.min(offsets, axis=0)) + abs(np.max(offsets, axis=0) - size)
    return bool((misfit < size / 2).all())


def matches(rows: Sequence[str]) -> bool:
    long_rows = (split_numbers(row) for row in rows if len(row) > 56)
    return any(_has_text(*row) or _has_offsets(row[0]) for row in long_rows)


def _parse_row(row: str) -> Outline:
    numbers, rest = split_numbers(row)
    if _has_text(numbers, rest):
        return Outline(numbers, text=rest.strip('"').removeprefix(_BEFORE_TEXT))
    if len(numbers) == 32:
        return Outline(np.reshape(numbers[4:], (-1, 2)) + numbers[:2], text=rest)
    raise ValueError(f"expected 32 numbers, or 28 and ####text, got {row[:80]!r}")


def read(path: Path, pictures: Pictures) -> list[Sample]:
    return [make_sample(pictures.by_stem(path), read_table(path, _parse_row), apply_exif=False)]


def matches_xml(root: Element) -> bool:
    return root.tag == "Annotations" and root.find("image[@file]") is not None


def read_xml(root: Element, path: Path, pictures: Pictures) -> list[Sample]:
    outlines = (
        Outline(
            np.array(box.findtext("segs", "").split(","), float), text=box.findtext("label", "")
        )
        for box in root.iterfind("image/box")
    )
    return [make_sample(pictures.by_stem(path), outlines, apply_exif=False)]
