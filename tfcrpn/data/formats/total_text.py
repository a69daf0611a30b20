"""Total-Text: poly_gt_NAME.txt or .mat for each picture. In the text files, a word is

x: [[115 503 494 115]], y: [[322 346 426 404]], ornt: [u'm'], transcriptions: [u'nauGHTY']

and may run over several lines.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tfcrpn.data.files import blame, read_matlab, read_rows
from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import UNREADABLE, Outline, make_sample
from tfcrpn.data.samples import Sample

_START = re.compile(r'"?x:[\s,;]*\[', re.IGNORECASE)
_WORD = re.compile(
    r'"?x:[\s,;]*\[+([^]]*)\]\W+y:[\s,;]*\[+([^]]*)\]\W+ornt:[^:]*transcriptions:[\s,;]*\[(.*)\][^]\w]*',
    re.IGNORECASE,
)


def matches(rows: Sequence[str]) -> bool:
    return any(map(_START.match, rows))


def _outline(xs: ArrayLike, ys: ArrayLike, text: str) -> Outline:
    xs, ys = np.ravel(xs).astype(float), np.ravel(ys).astype(float)
    if len(xs) != len(ys):
        raise ValueError(f"a word has {len(xs)} values of x but {len(ys)} of y")
    return Outline(np.stack([xs, ys], axis=1), text=UNREADABLE if text in ("#", "") else text)


def read(path: Path, pictures: Pictures) -> list[Sample]:
    words: list[list[str]] = []
    for row in read_rows(path, str):
        if _START.match(row):
            words.append([row])
        elif words:
            words[-1].append(row)
    outlines = []
    for number, rows in enumerate(words, start=1):
        with blame(f"{path}, word {number}"):
            word = " ".join(rows)
            if not (match := _WORD.fullmatch(word)) or "transcriptions:" in match[3].lower():
                raise ValueError(f"expected x, y, ornt and transcriptions, got {word[:80]!r}")
            xs, ys = (re.findall(r"[^\s,;]+", values) for values in match.group(1, 2))
            outlines.append(_outline(xs, ys, re.sub(r"""^[uU]?(['"])(.*)\1$""", r"\2", match[3])))
    return [make_sample(pictures.by_stem(path), outlines, apply_exif=False)]


def matches_matlab(path: Path) -> bool:
    return path.stem.lower().startswith(("poly_gt_", "gt_img"))


def read_mat(path: Path, pictures: Pictures) -> list[Sample]:
    """Each row of its one table is "x:", the x values, "y:", the y values, the text, and more."""
    tables = list(read_matlab(path, ("polygt", "gt")).values())
    with blame(path):
        if not tables or (tables[0].size and tables[0].shape[1] < 5):
            raise ValueError("expected Total-Text's table of polygons, polygt")
        outlines = [_outline(row[1], row[3], "".join(map(str, row[4].flat))) for row in tables[0]]
    return [make_sample(pictures.by_stem(path), outlines, apply_exif=False)]
