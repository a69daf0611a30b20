"""Measuring along and across boxes, and finding the boxes that points lie in."""

from typing import NamedTuple

import numpy as np
from keras import KerasTensor, ops

from tfcrpn.inference.boxes import rows_at
from tfcrpn.ops.geometry import bounds
from tfcrpn.ops.runtime import indices_of, take

BAND = 8.0  # pixels; points are tried only against the boxes that cross their band


class Frames(NamedTuple):
    centres: KerasTensor  # (N, 2)
    axes: KerasTensor  # (N, 2) unit vectors from each box's left side to its right
    lengths: KerasTensor  # (N,)
    heights: KerasTensor  # (N,)

    def coordinates(self, points: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
        """How far (N, P, 2) points lie along and across each box from its centre, (N, P) each."""
        steps = points - ops.expand_dims(self.centres, 1)
        x, y, cos, sin = steps[..., 0], steps[..., 1], self.axes[:, :1], self.axes[:, 1:]
        return x * cos + y * sin, y * cos - x * sin


def frames_of(quads: KerasTensor) -> Frames:
    mixes = np.array([[1, 1, 1, 1], [-2, 2, 2, -2], [-2, -2, 2, 2]], np.float32)[..., None] / 4
    centres, along, across = (ops.sum(quads * mix, axis=1) for mix in mixes)
    lengths = ops.sqrt(ops.sum(along * along, axis=1)) + 1e-6
    axes = along / ops.expand_dims(lengths, 1)
    heights = ops.abs(axes[:, 0] * across[:, 1] - axes[:, 1] * across[:, 0]) + 1e-6
    return Frames(centres, axes, lengths, heights)


def points_in_boxes(points: KerasTensor, quads: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    """The index of the point, and of the box, for each of (P, 2) points in each of some quads."""

    def band(y: KerasTensor) -> KerasTensor:
        return ops.cast(ops.maximum(y, 0.0) / BAND, "int32")

    bands, (top, bottom) = band(points[:, 1]), (band(side[:, 1]) for side in bounds(quads))
    _, order = ops.top_k(-bands, ops.shape(bands)[0])
    count = ops.max(ops.concatenate([bands, bottom]), initial=0) + 2
    before = ops.cumsum(ops.segment_sum(ops.ones_like(bands), bands + 1, count))
    boxes, places = _ranges(take(before, top), take(before, bottom + 1))

    candidates, frames = take(order, places), rows_at(boxes, frames_of(quads))
    u, v = frames.coordinates(ops.expand_dims(take(points, candidates), 1))
    is_inside = (2 * ops.abs(u[:, 0]) < frames.lengths) & (2 * ops.abs(v[:, 0]) < frames.heights)
    inside = indices_of(is_inside)
    return take(candidates, inside), take(boxes, inside)


def _ranges(starts: KerasTensor, stops: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    """Every number in each range, one range after another: its range's index, and itself."""
    ends, total = ops.cumsum(stops - starts), ops.sum(stops - starts)
    owners = ops.cumsum(ops.segment_sum(ops.ones_like(ends), ends, total + 1))[:-1]
    return owners, ops.arange(total, dtype="int32") + take(stops - ends, owners)
