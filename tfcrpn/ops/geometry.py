"""Geometry on tensors of quads (..., 4, 2) and rotated boxes (..., 5)."""

import math

from keras import KerasTensor, ops

from tfcrpn.ops.runtime import is_plain_tensorflow

UNIT_SQUARE = ((-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5))


def cross(a: KerasTensor, b: KerasTensor) -> KerasTensor:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def areas(quads: KerasTensor) -> KerasTensor:
    diagonals = quads[..., 2:, :] - quads[..., :2, :]
    return ops.abs(cross(diagonals[..., 0, :], diagonals[..., 1, :])) / 2


def shared_areas(a: KerasTensor, b: KerasTensor) -> KerasTensor:
    """The area common to each pair of quads. `a` and `b` broadcast.

    A polygon is the signed sum of the regions under its edges. Multiplying two such sums leaves
    half the signed sum of the areas between each pair of edges. There is no clipping and no
    sorting, so shared edges, either winding and concave quads need no special case.
    """
    origin = a[..., :1, :]  # small numbers keep float32 accurate far from (0, 0)
    a_from, b_from = (a - origin)[..., :, None, :], (b - origin)[..., None, :, :]
    edges = [(a_from, ops.roll(a_from, -1, axis=-3)), (b_from, ops.roll(b_from, -1, axis=-2))]
    left = ops.maximum(*[ops.minimum(start[..., 0], end[..., 0]) for start, end in edges])
    right = ops.minimum(*[ops.maximum(start[..., 0], end[..., 0]) for start, end in edges])
    a_step, b_step = (end - start for start, end in edges)

    def gap(x: KerasTensor) -> KerasTensor:
        a_y = a_from[..., 1] + (x - a_from[..., 0]) / a_step[..., 0] * a_step[..., 1]
        b_y = b_from[..., 1] + (x - b_from[..., 0]) / b_step[..., 0] * b_step[..., 1]
        return a_y - b_y

    first, last = gap(left), gap(right)
    gaps = ops.abs(first) + ops.abs(last)
    mean_gap = ops.where(first * last < 0, (first * first + last * last) / gaps, gaps) / 2
    signs = ops.sign(a_step[..., 0]) * ops.sign(b_step[..., 0])
    total = ops.sum(ops.where(right > left, signs * mean_gap * (right - left), 0.0), axis=(-2, -1))
    return ops.minimum(ops.abs(total) / 2, ops.minimum(areas(a), areas(b)))


def iou(a: KerasTensor, b: KerasTensor, shared: KerasTensor | None = None) -> KerasTensor:
    shared = shared_areas(a, b) if shared is None else shared
    return ops.where(shared > 0, shared / (areas(a) + areas(b) - shared), 0.0)


def bounds(quads: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    return ops.min(quads, axis=-2), ops.max(quads, axis=-2)


def pairwise_shared_areas(a: KerasTensor, b: KerasTensor) -> KerasTensor:
    """(B, P, Q) for a (B, P, 4, 2) and b (B, Q, 4, 2)."""
    if not is_plain_tensorflow():
        return shared_areas(a[:, :, None], b[:, None])
    # Where counts are free, only pairs whose bounding boxes touch are worked out.
    (a_low, a_high), (b_low, b_high) = bounds(a[:, :, None]), bounds(b[:, None])
    touching = ops.all((a_low < b_high) & (b_low < a_high), axis=-1)
    batch, p, q = ops.shape(touching)
    pairs = ops.nonzero(ops.reshape(touching, (-1,)))[0]
    shared = shared_areas(
        ops.take(ops.reshape(a, (-1, 4, 2)), pairs // q, axis=0),
        ops.take(ops.reshape(b, (-1, 4, 2)), pairs // (p * q) * q + pairs % q, axis=0),
    )
    return ops.reshape(ops.scatter(pairs[:, None], shared, (batch * p * q,)), (batch, p, q))


def start_at(quads: KerasTensor, first: KerasTensor) -> KerasTensor:
    """Renumbers each quad's corners to begin with corner `first` (...)."""
    renumbered = quads
    for shift in (1, 2, 3):
        is_chosen = ops.equal(first, shift)[..., None, None]
        renumbered = ops.where(is_chosen, ops.roll(quads, -shift, axis=-2), renumbered)
    return renumbered


def closest_start(quads: KerasTensor, references: KerasTensor) -> KerasTensor:
    """The corner to start each quad at, for its corners to lie closest to its reference's."""
    steps = [ops.roll(quads, -shift, axis=-2) - references for shift in range(4)]
    return ops.argmin(ops.stack([ops.sum(s * s, axis=(-2, -1)) for s in steps], axis=-1), axis=-1)


def aligned(quads: KerasTensor, references: KerasTensor) -> KerasTensor:
    return start_at(quads, closest_start(quads, references))


def axes(angles: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    """Unit vectors (..., 2) along and across boxes at these angles."""
    cos, sin = ops.cos(angles), ops.sin(angles)
    return ops.stack([cos, sin], axis=-1), ops.stack([-sin, cos], axis=-1)


def box_points(boxes: KerasTensor, grid: KerasTensor = UNIT_SQUARE) -> KerasTensor:
    """Maps `grid` (P, 2), in box sizes from the centre, to (..., P, 2). By default, the corners."""
    grid, boxes = ops.convert_to_tensor(grid, "float32"), boxes[..., None, :]
    along, across = axes(boxes[..., 4])
    along, across = along * boxes[..., 2:3], across * boxes[..., 3:4]
    return boxes[..., :2] + along * grid[:, :1] + across * grid[:, 1:]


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
