"""YOLO: a text file for each picture. A row is a class, then fractions of the picture's size.

0 0.1 0.2 0.5 0.2 0.5 0.3 0.1 0.3     an oriented box's corners, or any polygon's
0 0.3 0.25 0.4 0.1                    an upright box's centre, width and height
"""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from tfcrpn.data.exif import is_turned, read_header
from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import Outline, make_sample, upright_by_size
from tfcrpn.data.rows import read_table, split_numbers
from tfcrpn.data.samples import Sample


def _are_fractions(numbers: Sequence[float]) -> bool:
    # The corners of a turned box may leave the picture.
    return len(numbers) >= 4 and all(-1 < number < 2 for number in numbers)


def matches(rows: Sequence[str]) -> bool:
    return any("." in row and _are_fractions(split_numbers(row)[0][1:]) for row in rows[:1])


def _parse_row(row: str) -> np.ndarray:
    numbers, rest = split_numbers(row)
    fractions = numbers[1:]
    if rest or len(fractions) % 2 or not _are_fractions(fractions) or numbers[0] % 1:
        raise ValueError(f"expected a class and pairs of fractions from 0 to 1, got {row[:80]!r}")
    if len(fractions) == 4:
        x, y, width, height = fractions
        fractions = upright_by_size(x - width / 2, y - height / 2, width, height)
    return np.reshape(fractions, (-1, 2))


def read(path: Path, pictures: Pictures, read_as: Collection[str]) -> list[Sample]:
    shapes, image = list(read_table(path, _parse_row)), pictures.by_stem(path)
    header = read_header(image)
    turned = header.orientation > 1 and is_turned(image, read_as)
    size = header.turned if turned else header.stored
    return [make_sample(image, (Outline(shape * size) for shape in shapes), apply_exif=turned)]
