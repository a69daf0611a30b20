"""One picture's boxes as tensors, with no padding."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from keras import KerasTensor, ops

from tfcrpn.ops.geometry import TURNS, areas, bounds
from tfcrpn.ops.runtime import indices_of, take


class Boxes(NamedTuple):
    quads: KerasTensor  # (N, 4, 2)
    scores: KerasTensor  # (N,)


class TextAreas(NamedTuple):
    """Where there is text, even if it is too small or too large to box."""

    quads: KerasTensor  # (N, 4, 2)
    heights: KerasTensor  # (N,) of that text


class Findings(NamedTuple):
    """What one forward pass finds."""

    words: Boxes
    lines: Boxes
    areas: TextAreas

    def each(self, change: Callable[[Any], Any]) -> "Findings":
        return Findings(*map(change, self))

    def moved(self, factors: KerasTensor | float, shift: KerasTensor) -> "Findings":
        return self.each(lambda rows: rows._replace(quads=rows.quads * factors + shift))


class Text(NamedTuple):
    """Everything that is found in one picture, in its pixels."""

    quads: KerasTensor  # (N, 4, 2): the words
    scores: KerasTensor  # (N,)
    line: KerasTensor  # int32 (N,): the row of `line_quads` that each word lies in
    line_quads: KerasTensor  # (M, 4, 2)
    line_scores: KerasTensor  # (M,)
    regions: KerasTensor  # (K, 4, 2): what redaction fills. Empty unless it was asked for


def no_boxes() -> Boxes:
    return Boxes(ops.zeros((0, 4, 2), "float32"), ops.zeros((0,), "float32"))


def rows_at[Rows: tuple](indices: KerasTensor, rows: Rows) -> Rows:
    return type(rows)(*(take(field, indices) for field in rows))


def where[Rows: tuple](is_kept: KerasTensor, rows: Rows) -> Rows:
    return rows_at(indices_of(is_kept), rows)


def together[Rows: tuple](*lists: Rows) -> Rows:
    return type(lists[0])(*(ops.concatenate(list(field)) for field in zip(*lists, strict=True)))


def heights(quads: KerasTensor) -> KerasTensor:
    """The size of each quad across its longest side."""
    sides = take(quads, TURNS[1], axis=-2) - quads
    longest = ops.max(ops.sum(sides * sides, axis=-1), axis=-1, initial=0)
    return areas(quads) * ops.rsqrt(longest + 1e-9)


def reaches(quads: KerasTensor, low: KerasTensor, high: KerasTensor) -> KerasTensor:
    """Whether the bounds of each quad overlap the upright box from `low` to `high`."""
    quad_low, quad_high = bounds(quads)
    return ops.all((quad_high > low) & (quad_low < high), axis=-1)


def upright_quads(low: KerasTensor, high: KerasTensor) -> KerasTensor:
    """Quads (N, 4, 2) from their top-left and bottom-right corners (N, 2)."""
    shares = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    return ops.expand_dims(low, 1) + ops.expand_dims(high - low, 1) * shares
