"""Connected components of a mask, in stock ops. Shapes depend on the data."""

from typing import NamedTuple

import numpy as np
from keras import KerasTensor, ops

from tfcrpn.ops.runtime import indices_of, repeat, take


class Runs(NamedTuple):
    """The true cells of a mask, row by row. A run is an unbroken stretch of one row."""

    cells: KerasTensor  # (C,) indices into the flattened mask
    runs: KerasTensor  # (C,) the run that each is in
    starts: KerasTensor  # (R,) each run's first place in `cells`


def find_runs(mask: KerasTensor) -> Runs:
    cells = indices_of(ops.reshape(mask, (-1,)))
    spaced = _with_border(cells, ops.shape(mask)[1])
    is_start = ops.not_equal(spaced, ops.pad(spaced, [(1, 0)])[:-1] + 1)
    return Runs(cells, ops.cumsum(ops.cast(is_start, "int32")) - 1, indices_of(is_start))


def connected_components(mask: KerasTensor) -> tuple[KerasTensor, KerasTensor, KerasTensor]:
    """The true cells (C,) of a (H, W) mask, the component (C,) of each, and how many there are.

    Cells that touch at a corner are connected. Components are numbered by their first cell.
    """
    (height, width), (cells, runs, starts) = ops.shape(mask), find_runs(mask)
    count, spaced = ops.shape(starts)[0], _with_border(cells, width)
    run_at = ops.scatter(ops.expand_dims(spaced, 1), runs + 1, ((height + 2) * (width + 1),))
    # Of two runs that touch, one starts beside or diagonally past a cell of the other.
    down, across = np.array([[-1, -1, 1, 1], [-1, 0, -1, 0]], np.int32)
    steps = down * ops.cast(width + 1, "int32") + across
    neighbours = ops.reshape(take(run_at, ops.expand_dims(take(spaced, starts), 1) + steps), (-1,))
    touching = indices_of(neighbours > 0)
    one, other = touching // 4, take(neighbours, touching) - 1

    def is_unsettled(roots: KerasTensor) -> KerasTensor:
        return ops.any(ops.not_equal(take(roots, one), take(roots, other)))

    def join(roots: KerasTensor) -> tuple[KerasTensor]:
        a, b = take(roots, one), take(roots, other)
        roots = ops.minimum(roots, ops.segment_min(ops.minimum(a, b), ops.maximum(a, b), count))
        for _ in range(3):  # pointer jumping
            roots = take(roots, roots)
        return (roots,)

    numbers = ops.arange(count, dtype="int32")
    (roots,) = repeat(is_unsettled, join, (numbers,))
    is_root = ops.cast(ops.equal(roots, numbers), "int32")
    return cells, take(take(ops.cumsum(is_root) - 1, roots), runs), ops.sum(is_root)


def _with_border(cells: KerasTensor, width: KerasTensor) -> KerasTensor:
    """Indices into the mask with an empty row above it and an empty column to its left."""
    return cells + cells // width + width + 2
