"""Rotated RoI pooling."""

from typing import Literal

import numpy as np
from keras import KerasTensor, ops
from keras.backend import standardize_dtype

from tfcrpn.ops import native
from tfcrpn.ops.geometry import box_coordinates
from tfcrpn.ops.runtime import take, weighted_sums
from tfcrpn.ops.tensors import checked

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
    # A picture stays in bytes until it is sampled, since a float copy would be four times its size.
    is_picture = mode == "bilinear" and standardize_dtype(features.dtype) == "uint8"
    if not is_picture:
        features = checked("features", features, None, None, None, None)
    boxes = ops.stop_gradient(checked("boxes", boxes, features.shape[0], None, 5))
    if mode not in ("max", "bilinear") or size < 1 or not 1 <= samples <= MOST_SAMPLES:
        raise ValueError(
            f"expected mode 'max' or 'bilinear', size ≥ 1 and samples from 1 to {MOST_SAMPLES}, "
            f"got {mode!r}, {size} and {samples}"
        )
    if not is_picture and (library := native.library()):
        return library.tfcrpn_rotated_roi_pool(features, boxes, size, samples, mode)

    if 0 in features.shape[1:3]:  # bilinear taps need some cell to read
        features = ops.pad(features, [(0, 0), (0, 1), (0, 1), (0, 0)])
    batch, height, width, channels = ops.shape(features)
    steps = (np.arange(size * samples, dtype=np.float32) + 0.5) / (size * samples) - 0.5
    grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(size, samples, size, samples, 2)
    x, y = box_coordinates(boxes, grid.swapaxes(1, 2).reshape(-1, 2))  # bin after bin
    first_cells = ops.arange(batch, dtype="int32")[:, None, None] * (height * width)
    cells = ops.reshape(features, (batch * height * width, channels))
    if mode == "max":
        is_inside = (x >= 0) & (x < _float(width)) & (y >= 0) & (y < _float(height))
        under = first_cells + ops.cast(y, "int32") * width + ops.cast(x, "int32")
        under = ops.reshape(ops.where(is_inside, under + 1, 0), (-1, samples**2))
        pooled = ops.max(take(ops.pad(cells, [(1, 0), (0, 0)]), under), 1, initial=-np.inf)
    else:
        columns = _span(x, width)
        rows = [(first_cells + row * width, share / samples**2) for row, share in _span(y, height)]
        taps = [(row + column, down * across) for row, down in rows for column, across in columns]
        indices, weights = (
            ops.reshape(ops.stack(part), (4, -1, samples**2)) for part in zip(*taps, strict=True)
        )
        pooled = weighted_sums(cells, indices, weights)
    return ops.reshape(pooled, (batch, ops.shape(boxes)[1], size, size, channels))


def _span(coordinates: KerasTensor, extent: KerasTensor) -> list[tuple[KerasTensor, KerasTensor]]:
    """The two cells around each coordinate, with weights that are 0 off the map and at NaN."""
    at = ops.where(ops.abs(coordinates) < 1e9, coordinates - 0.5, -2.0)
    last = _float(extent) - 1
    low = ops.maximum(ops.minimum(ops.floor(at), last), 0.0)
    step = ops.minimum(last - low, 1.0)  # 0 where the next cell is off the map
    low_weight, high_weight = (ops.relu(1 - ops.abs(at - cell)) for cell in (low, low + 1))
    return [
        (ops.cast(low, "int32"), low_weight),
        (ops.cast(low + step, "int32"), high_weight * step),
    ]


def _float(x: KerasTensor) -> KerasTensor:
    return ops.cast(x, "float32")
