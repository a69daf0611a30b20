"""MSRA-TD500 and HUST-TR400: a .gt file for each picture, and a row for each line of text.

A row is `index difficult x y width height radians`: an upright box, turned about its centre.
HUST-TR400 adds the transcription.
"""

from pathlib import Path

import numpy as np

from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import Outline, make_sample
from tfcrpn.data.rows import read_table
from tfcrpn.data.samples import Sample
from tfcrpn.geometry.quads import box_corners


def _parse_row(row: str) -> Outline:
    fields = row.split()
    if len(fields) < 7 or fields[1] not in ("0", "1"):
        raise ValueError(f"expected index, 0 or 1, x, y, width, height, radians, got {row[:80]!r}")
    x, y, width, height, angle = map(float, fields[2:7])
    if not abs(angle) <= 2 * np.pi:
        raise ValueError(f"expected an angle in radians, got {fields[6]}")
    box = np.array([[x + width / 2, y + height / 2, width, height, angle]])
    return Outline(box_corners(box), ignored=fields[1] == "1", text=" ".join(fields[7:]))


def read(path: Path, pictures: Pictures) -> list[Sample]:
    return [make_sample(pictures.by_stem(path), read_table(path, _parse_row), apply_exif=False)]
