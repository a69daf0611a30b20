"""Geometry on tensors of quads (..., 4, 2) and rotated boxes (..., 5)."""

import math

import numpy as np
from keras import KerasTensor, ops

from tfcrpn.ops.runtime import argmax, has_free_shapes, indices_of, take

UNIT_SQUARE = ((-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5))
TURNS = np.add.outer(range(4), range(4), dtype=np.int32) % 4  # row i counts corners from corner i


def cross(a: KerasTensor, b: KerasTensor) -> KerasTensor:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def areas(quads: KerasTensor) -> KerasTensor:
    diagonals = quads[..., 2:, :] - quads[..., :2, :]
    return ops.abs(cross(diagonals[..., 0, :], diagonals[..., 1, :])) / 2


def shared_areas(a: KerasTensor, b: KerasTensor) -> KerasTensor:
    """The area common to each pair of quads. `a` and `b` have as many axes, and broadcast.

    A polygon is the signed sum of the regions under its edges. Multiplying two such sums leaves
    half the signed sum of the areas between each pair of edges. There is no clipping and no
    sorting, so shared edges, either winding and concave quads need no special case.
    """
    smaller = ops.minimum(areas(a), areas(b))
    # Corners lead, so that TensorFlow works on long rows. It is slow at comparing and selecting.
    a, b = (ops.moveaxis(x, (-1, -2), (0, 1)) for x in (a, b))
    origin = a[:, :1]  # small numbers keep float32 accurate far from (0, 0)
    a_edges, b_edges = _Edges(a - origin, axis=0), _Edges(b - origin, axis=1)
    left, right = ops.maximum(a_edges.left, b_edges.left), ops.minimum(a_edges.right, b_edges.right)
    first, last = (a_edges.y_at(x) - b_edges.y_at(x) for x in (left, right))
    gaps = ops.abs(first) + ops.abs(last)
    mean_gap = gaps / 2 + ops.minimum(first * last, 0.0) / (gaps + 1e-30)  # less where edges cross
    between = a_edges.sign * b_edges.sign * mean_gap * ops.maximum(right - left, 0.0)
    return ops.minimum(ops.abs(ops.sum(between, axis=(0, 1))) / 2, smaller)


class _Edges:
    """The edges of quads (2, 4, ...), along `axis` of two leading axes so that pairs broadcast."""

    def __init__(self, corners: KerasTensor, axis: int) -> None:
        corners = ops.expand_dims(corners, 2 - axis)
        self._x, self._y = corners[0], corners[1]
        x, y = (take(each, TURNS[1], axis) for each in (self._x, self._y))
        self.left, self.right = ops.minimum(self._x, x), ops.maximum(self._x, x)
        self.sign = ops.sign(x - self._x)
        self._slope = ops.divide_no_nan(y - self._y, x - self._x)

    def y_at(self, x: KerasTensor) -> KerasTensor:
        return (
            self._y + (ops.minimum(ops.maximum(x, self.left), self.right) - self._x) * self._slope
        )


def iou(a: KerasTensor, b: KerasTensor, shared: KerasTensor | None = None) -> KerasTensor:
    shared = shared_areas(a, b) if shared is None else shared
    return ops.where(shared > 0, shared / (areas(a) + areas(b) - shared), 0.0)


def bounds(quads: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    return ops.min(quads, axis=-2, initial=math.inf), ops.max(quads, axis=-2, initial=-math.inf)


def pairwise_shared_areas(a: KerasTensor, b: KerasTensor) -> KerasTensor:
    """(B, P, Q) for a (B, P, 4, 2) and b (B, Q, 4, 2)."""
    if not has_free_shapes():
        return shared_areas(a[:, :, None], b[:, None])
    # Where counts are free, only pairs whose bounding boxes touch are worked out.
    (a_low, a_high), (b_low, b_high) = bounds(a[:, :, None]), bounds(b[:, None])
    touching = ops.all((a_low < b_high) & (b_low < a_high), axis=-1)
    batch, p, q = ops.shape(touching)
    pairs = indices_of(ops.reshape(touching, (-1,)))
    in_a = pairs // ops.maximum(q, 1)  # LiteRT refuses to divide even no numbers by 0
    in_b = in_a // ops.maximum(p, 1) * q + pairs - in_a * q
    shared = shared_areas(
        take(ops.reshape(a, (-1, 4, 2)), in_a), take(ops.reshape(b, (-1, 4, 2)), in_b)
    )
    return ops.reshape(ops.scatter(pairs[:, None], shared, (batch * p * q,)), (batch, p, q))


def start_at(quads: KerasTensor, first: KerasTensor) -> KerasTensor:
    """Renumbers each quad's corners to begin with corner `first` (...)."""
    corners = ops.reshape(quads, (-1, 2))
    starts = ops.arange(0, ops.shape(corners)[0], 4, "int32")[:, None]
    order = take(TURNS, ops.reshape(first, (-1,))) + starts
    return ops.reshape(take(corners, order), ops.shape(quads))


def closest_start(quads: KerasTensor, references: KerasTensor) -> KerasTensor:
    """The corner to start each quad at, for its corners to lie closest to its reference's."""
    steps = take(quads, TURNS, axis=-2) - references[..., None, :, :]
    return argmax(-ops.sum(steps * steps, axis=(-2, -1)))


def aligned(quads: KerasTensor, references: KerasTensor) -> KerasTensor:
    return start_at(quads, closest_start(quads, references))


def axes(angles: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    """Unit vectors (..., 2) along and across boxes at these angles."""
    cos, sin = ops.cos(angles), ops.sin(angles)
    return ops.stack([cos, sin], axis=-1), ops.stack([-sin, cos], axis=-1)


def box_coordinates(boxes: KerasTensor, grid: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    """Maps `grid` (P, 2), in box sizes from the centre, to x and y (..., P)."""
    u, v = ops.unstack(ops.convert_to_tensor(grid, "float32"), 2, axis=1)
    x, y, width, height, angle = ops.split(boxes, 5, axis=-1)
    cos, sin = ops.cos(angle), ops.sin(angle)
    return x + cos * width * u - sin * height * v, y + sin * width * u + cos * height * v


def box_points(boxes: KerasTensor, grid: KerasTensor = UNIT_SQUARE) -> KerasTensor:
    """`box_coordinates` as points (..., P, 2). By default, the corners."""
    return ops.stack(box_coordinates(boxes, grid), axis=-1)


def enclosing_boxes(quads: KerasTensor) -> KerasTensor:
    """Rotated boxes around nearly rectangular quads, along their longer sides, within ±45°."""
    p = ops.unstack(quads, 4, axis=-2)
    one_way, other_way = p[1] - p[0] + p[2] - p[3], p[3] - p[0] + p[2] - p[1]
    is_longer = ops.sum(one_way**2 - other_way**2, axis=-1, keepdims=True) > 0
    direction = ops.where(is_longer, one_way, other_way)
    angles = ops.arctan2(direction[..., 1], direction[..., 0])
    angles -= ops.round(angles / (math.pi / 2)) * (math.pi / 2)
    along, across = axes(angles)
    low, high = bounds(
        ops.stack([ops.sum(quads * axis[..., None, :], -1) for axis in (along, across)], axis=-1)
    )
    middle = (low + high) / 2
    centres = along * middle[..., :1] + across * middle[..., 1:]
    return ops.concatenate([centres, high - low, angles[..., None]], axis=-1)
