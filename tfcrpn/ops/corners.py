"""CRPN's proposal sampling (section 3.1): from corner maps to rectangles."""

import math
from typing import NamedTuple

from keras import KerasTensor, ops

from tfcrpn.config import CornerSearch
from tfcrpn.ops import native
from tfcrpn.ops.geometry import cross
from tfcrpn.ops.tensors import (
    ScoredQuads,
    best_rows,
    cell_centres,
    checked,
    flat_cells,
    gather_rows,
    joined,
    strongest,
)


def cornerness(logits: KerasTensor) -> KerasTensor:
    """The logit of eq. 2: the probability of any class (last axis) but the background."""
    background, links = ops.split(logits, [1], axis=-1)  # a far cheaper gradient than slicing
    return ops.logsumexp(links, axis=-1) - ops.squeeze(background, -1)


def link_direction(vectors: KerasTensor, directions: int) -> KerasTensor:
    """Eq. 1 for vectors (..., 2), counted from 0. A direction's class is one more."""
    angles = ops.arctan2(vectors[..., 1], vectors[..., 0])
    # The nudge puts exact diagonals in the same sector whatever the rounding.
    return ops.cast(ops.floor(angles * (directions / math.tau) + 1e-4), "int32") % directions


def decode_corners(logits: KerasTensor, offsets: KerasTensor, search: CornerSearch) -> ScoredQuads:
    """Finds corners and links them into rectangles, scored by eq. 4.

    Args:
        logits: (B, H, W, 4, K + 1), for each corner type the background and K link directions.
        offsets: (B, H, W, 4, 2), from the cell's centre to the corner, in cells.

    Returns:
        `search.before_nms` quads, in cells and in corner order, and their scores, strongest first.
    """
    logits = checked("logits", logits, None, None, None, 4, None)
    offsets = checked("offsets", offsets, *logits.shape[:4], 2)
    least_logit = math.log((search.threshold + 1e-30) / (1 - search.threshold + 1e-30))
    if library := native.library():
        return tuple(
            library.tfcrpn_decode_corners(
                logits,
                offsets,
                least_logit=least_logit,
                per_type=search.per_type,
                radius=search.radius,
                tolerance=search.link_tolerance,
                limit=search.before_nms,
            )
        )

    maps = cornerness(logits)
    maps = ops.where(ops.isnan(maps), -math.inf, maps)
    is_peak = (maps > least_logit) & (maps >= ops.max_pool(maps, 2 * search.radius + 1, 1, "same"))
    peaks = ops.where(is_peak, maps, -math.inf)
    probabilities = ops.sigmoid(maps)
    by_type = (ops.unstack(x, 4, axis=3) for x in (peaks, probabilities, logits, offsets))
    corners = [_strongest_corners(search.per_type, *each) for each in zip(*by_type, strict=True)]
    rectangles = [
        _rectangles(
            corners, probabilities, first, side, logits.shape[-1] - 1, search.link_tolerance
        )
        for first in (0, 1)  # step 5
        for side in (1, -1)
    ]
    return best_rows(*joined(*rectangles), search.before_nms)


class _Corners(NamedTuple):
    at: KerasTensor
    link: KerasTensor
    probability: KerasTensor

    def along(self, axis: int) -> "_Corners":
        """Spreads the corners along one of three axes, so that triples broadcast."""
        index = (slice(None), *(slice(None) if i == axis else None for i in range(3)))
        return _Corners(*(field[index] for field in self))


def _strongest_corners(
    count: int,
    peaks: KerasTensor,
    probabilities: KerasTensor,
    logits: KerasTensor,
    offsets: KerasTensor,
) -> _Corners:
    """Step 1, for one corner type."""
    strengths, cells = strongest(flat_cells(peaks), count)
    centres = cell_centres(cells, ops.shape(peaks)[2])
    links = ops.argmax(gather_rows(flat_cells(logits), cells)[..., 1:], axis=-1)
    probability = ops.where(
        strengths > -math.inf, gather_rows(flat_cells(probabilities), cells), 0.0
    )
    return _Corners(centres + gather_rows(flat_cells(offsets), cells), links, probability)


def _rectangles(
    corners: list[_Corners],
    probabilities: KerasTensor,
    first: int,
    side: int,
    directions: int,
    tolerance: int,
) -> ScoredQuads:
    """Steps 2 to 4, for diagonals from type `first` and a third corner on one `side` of them."""

    def links_to(corner: _Corners, target: KerasTensor) -> KerasTensor:  # eq. 3
        apart = (corner.link - link_direction(target - corner.at, directions)) % directions
        return ops.minimum(apart, directions - apart) <= tolerance

    start, end = corners[first].along(0), corners[first + 2].along(1)
    third = corners[(first + side) % 4].along(2)
    middle = (start.at + end.at) * 0.5
    half, ray = end.at - middle, (third.at - middle) * side
    is_matched = links_to(start, end.at) & links_to(end, start.at) & links_to(third, middle)
    is_matched &= (third.probability > 0) & (cross(half, ray) < 0)

    reach = ray * ops.sqrt(ops.sum(half * half, -1) / ops.sum(ray * ray, -1))[..., None]
    following, preceding = middle + reach, middle - reach
    # Paired by diagonal, so that the same four cells tie exactly whichever one was the start.
    scores = _read_near(probabilities[..., first + 1], following)
    scores *= _read_near(probabilities[..., first - 1], preceding)
    scores *= start.probability * end.probability

    spread = ops.zeros_like(reach)
    points = [start.at + spread, following, end.at + spread, preceding]
    quads = ops.stack(points[-first:] + points[:-first], axis=-2)
    batch = ops.shape(scores)[0]
    scores = ops.where(is_matched, scores, 0.0)
    return ops.reshape(quads, (batch, -1, 4, 2)), ops.reshape(scores, (batch, -1))


def _read_near(maps: KerasTensor, points: KerasTensor) -> KerasTensor:
    """Reads (B, H, W) maps at points (B, ..., 2), which may lie up to a cell outside."""
    _, height, width = ops.shape(maps)
    size = ops.cast(ops.stack([width, height]), "float32")
    is_near = ops.all((points > -1) & (points < size + 1), axis=-1)
    cells = ops.cast(ops.clip(ops.where(is_near[..., None], points, 0.0), 0.0, size - 1), "int32")
    values = gather_rows(flat_cells(maps), cells[..., 1] * width + cells[..., 0])
    return ops.where(is_near, values, 0.0)
