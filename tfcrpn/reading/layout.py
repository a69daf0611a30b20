"""Sorts lines, or words, that all run from left to right into rows and columns.

Neighbouring words are linked into phrases, which follows a line even where it bends. Phrases are
then sorted into rows and columns, in a frame that is turned to match the text. Points and
directions are complex numbers, x + iy.
"""

import bisect
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tfcrpn.geometry.chains import link_words

# In heights of the text.
COLUMN_WIDTH = 10.0  # anything narrower, such as prices or a table's cells, is read across

COLUMN_LINES = 3

Span = tuple[float, float]


class _Phrase(NamedTuple):
    middle: float  # from the top
    left: float
    right: float
    height: float
    words: list[int]


def layout_order(starts: np.ndarray, ends: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Indices that sort lines (N,), given the middles of their two ends."""
    if len(starts) < 2:
        return np.arange(len(starts))
    heights = np.maximum(heights, 1e-3)
    forward = _main_direction(ends - starts)
    # A word that runs against the rest has more likely had its top-left mistaken.
    backward = abs(np.angle((ends - starts) / forward)) > 0.75 * np.pi
    starts, ends = np.where(backward, ends, starts), np.where(backward, starts, ends)

    chains = link_words(starts, ends, heights)
    first, last = [chain[0] for chain in chains], [chain[-1] for chain in chains]
    starts, ends = starts[first], ends[last]
    # Phrases tell the skew far more exactly than single words do.
    forward *= np.exp(1j * _weighted_median_angle((ends - starts) / forward))
    starts, ends = starts / forward, ends / forward
    lefts, rights = np.minimum(starts.real, ends.real), np.maximum(starts.real, ends.real)
    columns = (starts.imag + ends.imag) / 2, lefts, rights, (heights[first] + heights[last]) / 2
    phrases = sorted(map(_Phrase, *(column.tolist() for column in columns), chains))
    narrowest = COLUMN_WIDTH * float(np.sort(heights)[len(heights) // 2])
    return np.array([word for phrase in _arrange(phrases, narrowest) for word in phrase.words])


def _main_direction(vectors: np.ndarray) -> complex:
    # Squaring makes opposite directions agree.
    axis = np.exp(0.5j * np.angle((vectors * vectors).sum()))
    return axis if (vectors.sum() / axis).real >= 0 else -axis


def _weighted_median_angle(vectors: np.ndarray) -> float:
    angles = np.angle(vectors)
    order = angles.argsort()
    lengths = abs(vectors)[order].cumsum()
    return angles[order[lengths.searchsorted(lengths[-1] / 2)]]


def _arrange(phrases: list[_Phrase], narrowest: float) -> Iterator[_Phrase]:
    """Takes phrases from top to bottom. Yields them by rows, or by columns where there are any."""
    rows = _rows(phrases)
    blocks: list[tuple[int, list[Span]]] = []  # each has a first row, and covers spans of x
    for first, row in enumerate(rows):
        spans = _union([(phrase.left, phrase.right) for phrase in row])
        while blocks and _gutters(joined := _union(blocks[-1][1] + spans), narrowest):
            first, spans = blocks.pop()[0], joined
        blocks.append((first, spans))

    for (first, spans), (end, _) in pairwise([*blocks, (len(rows), [])]):
        gutters = _gutters(spans, narrowest)
        by_rows = [phrase for row in rows[first:end] for phrase in row]
        columns: list[list[_Phrase]] = [[] for _ in range(len(gutters) + 1)]
        for phrase in by_rows:
            columns[bisect.bisect_left(gutters, phrase.left)].append(phrase)
        columns = [sorted(column) for column in columns]
        # Wide spaces in two lines may coincide by chance.
        if not gutters or sum(len(_rows(column)) >= COLUMN_LINES for column in columns) < 2:
            yield from by_rows
        else:
            for column in columns:
                yield from _arrange(column, narrowest)


def _rows(phrases: list[_Phrase]) -> list[list[_Phrase]]:
    rows: list[list[_Phrase]] = []
    for phrase in phrases:
        # Measured from the row's highest phrase, so that a row cannot creep down the page.
        top = rows[-1][0] if rows else None
        if top and phrase.middle - top.middle < (phrase.height + top.height) / 4:
            rows[-1].append(phrase)
        else:
            rows.append([phrase])
    return [sorted(row, key=lambda phrase: phrase.left) for row in rows]


def _union(spans: list[Span]) -> list[Span]:
    union: list[Span] = []
    for left, right in sorted(spans):
        if union and left <= union[-1][1]:
            union[-1] = union[-1][0], max(union[-1][1], right)
        else:
            union.append((left, right))
    return union


def _gutters(spans: list[Span], narrowest: float) -> list[float]:
    """An x between each two spans that are wide enough to be columns: in their widest gap."""
    wide = [index for index, (left, right) in enumerate(spans) if right - left >= narrowest]
    return [
        spans[max(range(one, other), key=lambda i: spans[i + 1][0] - spans[i][1])][1]
        for one, other in pairwise(wide)
    ]
