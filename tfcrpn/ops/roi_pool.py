"""Rotated RoI pooling."""

from typing import Literal

import numpy as np
from keras import KerasTensor, ops

from tfcrpn.ops import native
from tfcrpn.ops.geometry import box_points
from tfcrpn.ops.tensors import checked, gather_rows, pad_rows

MOST_SAMPLES = 8


def rotated_roi_pool(
    features: KerasTensor,
    boxes: KerasTensor,
    size: int,
    mode: Literal["max", "bilinear"],
    samples: int,
) -> KerasTensor:
    """Divides each box into `size` by `size` bins and pools the features under each.

    Everything outside the map is zero, and so is all of a NaN box. Boxes get no gradient.

    Args:
        features: (B, H, W, C).
        boxes: (B, N, 5) rotated boxes, in cells.
        mode: "max" of the cells under a bin's sample points, or their "bilinear" mean.
        samples: Sample points along each side of a bin.

    Returns:
        float32 (B, N, size, size, C). Row 0 is the box's top and column 0 its left.
    """
    features = checked("features", features, None, None, None, None)
    boxes = ops.stop_gradient(checked("boxes", boxes, features.shape[0], None, 5))
    if mode not in ("max", "bilinear") or size < 1 or not 1 <= samples <= MOST_SAMPLES:
        raise ValueError(
            f"expected mode 'max' or 'bilinear', size ≥ 1 and samples from 1 to {MOST_SAMPLES}, "
            f"got {mode!r}, {size} and {samples}"
        )
    if library := native.library():
        return library.tfcrpn_rotated_roi_pool(features, boxes, size, samples, mode)

    batch, height, width, channels = ops.shape(features)
    outside = height * width  # the index of an added cell of zeros
    cells = pad_rows(ops.reshape(features, (batch, outside, channels)), 1)

    def values_at(points: KerasTensor) -> KerasTensor:
        extent = ops.cast(ops.stack([width, height]), "float32")
        is_inside = ops.all((points >= 0) & (points < extent), axis=-1)
        x, y = ops.unstack(ops.cast(points, "int32"), 2, axis=-1)
        return gather_rows(cells, ops.where(is_inside, y * width + x, outside))

    steps = (np.arange(size * samples, dtype=np.float32) + 0.5) / (size * samples) - 0.5
    points = box_points(boxes, np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2))
    if mode == "max":
        values = values_at(points)
    else:
        points = ops.where(ops.isfinite(points), points - 0.5, -2.0)
        taps = [
            ops.floor(points) + tap
            for tap in np.array([(0, 0), (1, 0), (0, 1), (1, 1)], np.float32)
        ]
        values = sum(
            values_at(tap) * ops.prod(1 - ops.abs(points - tap), axis=-1, keepdims=True)
            for tap in taps
        )
    bins = ops.reshape(values, (batch, ops.shape(boxes)[1], size, samples, size, samples, channels))
    return ops.max(bins, (3, 5), initial=-np.inf) if mode == "max" else ops.mean(bins, (3, 5))
