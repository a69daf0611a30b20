"""Finds the quads that might overlap without trying every pair. It needs free shapes."""

import math

from keras import KerasTensor, ops

from tfcrpn.ops.geometry import areas, bounds
from tfcrpn.ops.runtime import take


class BoxTree:
    """An R-tree over quads (B, N, 4, 2): each picture has F bands of F groups of F quads.

    A quad is summed up by six numbers, signed so that the least of each sums up a whole branch.
    Quads are numbered through the whole batch.
    """

    def __init__(self, quads: KerasTensor) -> None:
        batch, self._count = ops.shape(quads)[:2]
        low, high = (ops.moveaxis(x, -1, 0) for x in bounds(quads))
        area = areas(quads)[None]
        outlines = ops.reshape(ops.concatenate([low, -high, area, -area]), (6, -1))
        self._outlines = ops.pad(outlines, [(0, 0), (0, 1)], constant_values=math.inf)

        root = ops.power(ops.cast(self._count, "float32"), 1 / 3)
        self._fan = fan = ops.cast(root, "int32") + 1
        members = ops.pad(
            ops.reshape(ops.arange(batch * self._count, dtype="int32"), (batch, self._count)),
            [(0, 0), (0, fan * fan * fan - self._count)],
            constant_values=batch * self._count,  # the outline that overlaps nothing
        )
        members = _sorted_by(members, self._outlines[1])
        members = _sorted_by(ops.reshape(members, (-1, fan * fan)), self._outlines[0])
        self._members = ops.reshape(members, (-1,))

        self._levels = [ops.reshape(take(self._outlines, self._members, 1), (6, -1, fan))]
        for _ in range(2):
            self._levels.insert(0, ops.reshape(ops.min(self._levels[0], axis=2), (6, -1, fan)))

    def pairs(self, queries: KerasTensor, overlap: float) -> tuple[KerasTensor, KerasTensor]:
        """Each query with each quad of its picture whose IoU with it might be above `overlap`."""
        branches = queries // self._count
        for level in self._levels:
            own, others = take(self._outlines, queries[:, None], 1), take(level, branches, 1)
            left, top, right, bottom, _, smaller = ops.unstack(ops.maximum(own, others), 6)
            shared = ops.minimum((left + right) * ops.minimum(top + bottom, 0.0), -smaller)
            parents, children = ops.nonzero(shared > overlap * (own[4] + others[4] - shared))
            queries = take(queries, parents)
            branches = take(branches, parents) * self._fan + children
        return queries, take(self._members, branches)


def _sorted_by(members: KerasTensor, keys: KerasTensor) -> KerasTensor:
    """Sorts each row of `members`, which index `keys`."""
    rows, length = ops.shape(members)
    _, order = ops.top_k(take(keys, members), length)
    return take(ops.reshape(members, (-1,)), order + ops.arange(rows)[:, None] * length)
