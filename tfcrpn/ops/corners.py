"""CRPN's proposal sampling (section 3.1): from corner maps to rectangles."""

import math
from typing import NamedTuple

import numpy as np
from keras import KerasTensor, ops

from tfcrpn.config import CornerSearch
from tfcrpn.ops import native
from tfcrpn.ops.runtime import has_free_shapes, take
from tfcrpn.ops.tensors import (
    ScoredQuads,
    best_rows,
    cell_centres,
    checked,
    flat_cells,
    gather_rows,
    strongest,
)

SECTOR_NUDGE = 1e-4  # puts exact diagonals in the same sector whatever the rounding
# Step 5's four searches: the corner type that starts the diagonal, and the third corner's side.
FIRSTS, SIDES = np.array([(0, 0, 1, 1), (1, -1, 1, -1)], np.int32)


def cornerness(logits: KerasTensor) -> KerasTensor:
    """The logit of eq. 2: the probability of any class (last axis) but the background."""
    background, links = ops.split(logits, [1], axis=-1)  # a far cheaper gradient than slicing
    return ops.logsumexp(links, axis=-1) - ops.squeeze(background, -1)


def link_direction(vectors: KerasTensor, directions: int) -> KerasTensor:
    """Eq. 1 for vectors (..., 2), counted from 0. A direction's class is one more."""
    angles = ops.arctan2(vectors[..., 1], vectors[..., 0])
    return (
        ops.cast(ops.floor(angles * (directions / math.tau) + SECTOR_NUDGE), "int32") % directions
    )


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

    odds = ops.sum(ops.exp(logits[..., 1:] - logits[..., :1]), axis=-1)  # of eq. 2
    odds = ops.where(odds > 0, odds, 0.0)
    highest = ops.max_pool(odds, 2 * search.radius + 1, 1, "same")
    peaks = ops.where(odds >= highest, odds, 0.0)
    corners = _strongest_corners(peaks, logits, offsets, math.exp(least_logit), search.per_type)
    half_turns = (2 * search.link_tolerance + 1) / (logits.shape[-1] - 1)
    least_cosine = math.cos(half_turns * math.pi) if half_turns < 1 else -2.0
    return best_rows(*_rectangles(corners, odds, least_cosine), search.before_nms)


class _Corners(NamedTuple):
    x: KerasTensor
    y: KerasTensor
    link_x: KerasTensor  # the unit vector down the middle of the link's sector
    link_y: KerasTensor
    probability: KerasTensor  # 0 for padding

    def link_to(self, x: KerasTensor, y: KerasTensor, least_cosine: float) -> KerasTensor:
        """Eq. 3: whether each link points at (x, y), to within the angle of this cosine."""
        x, y = x - self.x, y - self.y
        is_aimed = x * self.link_x + y * self.link_y > least_cosine * ops.sqrt(x * x + y * y)
        return is_aimed & (self.probability > 0)


def _probability(odds: KerasTensor) -> KerasTensor:
    return 1 / (1 + 1 / odds)


def _strongest_corners(
    peaks: KerasTensor, logits: KerasTensor, offsets: KerasTensor, least_odds: float, count: int
) -> KerasTensor:
    """Step 1: the fields of `_Corners`, as (5, B, 4, count)."""
    batch, height, width, _, classes = ops.shape(logits)
    by_type = ops.reshape(ops.swapaxes(flat_cells(peaks), 1, 2), (batch * 4, height * width))
    odds, cells = (ops.reshape(x, (batch, 4, ops.shape(x)[1])) for x in strongest(by_type, count))
    entries = cells * 4 + np.arange(4, dtype=np.int32)[:, None]
    offsets = gather_rows(ops.reshape(offsets, (batch, height * width * 4, 2)), entries)
    logits = gather_rows(ops.reshape(logits, (batch, height * width * 4, classes)), entries)
    links = ops.cast(ops.argmax(logits[..., 1:], axis=-1), "float32")
    angles = (links + (0.5 - SECTOR_NUDGE)) * (math.tau / (classes - 1))
    x, y = ops.unstack(cell_centres(cells, width) + offsets, 2, axis=-1)
    probability = ops.where(odds > least_odds, _probability(odds), 0.0)
    return ops.stack([x, y, ops.cos(angles), ops.sin(angles), probability])


def _rectangles(corners: KerasTensor, odds: KerasTensor, least_cosine: float) -> ScoredQuads:
    """Steps 2 to 5. Tensors are (B, 4, ...), with a row for each of the four searches."""
    starts, ends, thirds = (take(corners, (FIRSTS + i) % 4, axis=2) for i in (0, 2, SIDES))
    sides = SIDES.astype(np.float32)[:, None]

    start, end = _fields(starts[..., None]), _fields(ends[..., None, :])
    is_diagonal = start.link_to(end.x, end.y, least_cosine)
    is_diagonal &= end.link_to(start.x, start.y, least_cosine)
    is_diagonal, starts, ends = _pairs_where(is_diagonal, starts, ends)
    start, end = _fields(starts), _fields(ends)
    x, y = (start.x + end.x) * 0.5, (start.y + end.y) * 0.5
    scores = is_diagonal * start.probability * end.probability
    diagonals = ops.stack([x, y, end.x - x, end.y - y, start.x, start.y, end.x, end.y, scores])

    third = _fields(thirds[..., None, :])
    x, y, half_x, half_y = ops.unstack(diagonals[:4, ..., None], 4)
    turns = (half_x * (third.y - y) - half_y * (third.x - x)) * sides[..., None]
    is_triple = (turns < 0) & third.link_to(x, y, least_cosine)
    is_triple, diagonals, thirds = _pairs_where(is_triple, diagonals, thirds[:2])
    x, y, half_x, half_y, start_x, start_y, end_x, end_y, scores = ops.unstack(diagonals, 9)
    ray_x, ray_y = (thirds[0] - x) * sides, (thirds[1] - y) * sides
    stretch = ops.sqrt((half_x * half_x + half_y * half_y) / (ray_x * ray_x + ray_y * ray_y))
    reach_x, reach_y = ray_x * stretch, ray_y * stretch
    following, preceding = (x + reach_x, y + reach_y), (x - reach_x, y - reach_y)
    # Paired by diagonal, so that the same four cells tie exactly whichever one was the start.
    scores *= _read_near(odds, *following, FIRSTS + 1) * _read_near(odds, *preceding, FIRSTS - 1)
    scores *= is_triple

    batch, _, count = ops.shape(scores)
    quads = ops.stack([start_x, start_y, *following, end_x, end_y, *preceding], axis=-1)
    # The last two searches start at the second corner.
    quads = ops.concatenate([quads[:, :2], ops.roll(quads[:, 2:], 2, axis=-1)], axis=1)
    return ops.reshape(quads, (batch, 4 * count, 4, 2)), ops.reshape(scores, (batch, 4 * count))


def _fields(corners: KerasTensor) -> _Corners:
    return _Corners(*ops.unstack(corners, 5))


def _pairs_where(
    condition: KerasTensor, a: KerasTensor, b: KerasTensor
) -> tuple[KerasTensor, KerasTensor, KerasTensor]:
    """Lists, in order, the pairs of a (F, B, 4, P) and b (F, B, 4, Q) for which (B, 4, P, Q) holds.

    Returns `condition` as 0 or 1, `a` and `b`, each with one pair in each place of its last axis.
    Where counts are fixed that is every pair, and elsewhere some that fail serve as padding.
    """
    batch, _, p, q = ops.shape(condition)
    holds = ops.reshape(condition, (batch * 4, p * q))
    pairs = ops.arange(p * q, dtype="int32")[None]
    if has_free_shapes():
        holds, pairs = _packed(holds)
    rows, shape = ops.arange(batch * 4, dtype="int32")[:, None], (batch, 4, ops.shape(holds)[1])
    a, b = (
        take(ops.reshape(x, (x.shape[0], batch * 4 * n)), ops.reshape(rows * n + i, shape), axis=1)
        for x, n, i in ((a, p, pairs // q), (b, q, pairs % q))
    )
    return ops.reshape(ops.cast(holds, "float32"), shape), a, b


def _packed(condition: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    """Which places are not padding, and in them the columns at which each row is true."""
    rows, columns = ops.nonzero(condition)
    counts = ops.segment_sum(ops.ones_like(rows), rows, ops.shape(condition)[0])[:, None]
    places = ops.arange(ops.max(counts, initial=0), dtype="int32")
    is_real = places < counts
    return is_real, take(columns, ops.where(is_real, ops.cumsum(counts, 0) - counts + places, 0))


def _read_near(odds: KerasTensor, x: KerasTensor, y: KerasTensor, types: np.ndarray) -> KerasTensor:
    """The probability of each search's corner type, at points up to a cell outside the map."""
    batch, height, width, _ = ops.shape(odds)
    right, bottom = ops.cast(width, "float32"), ops.cast(height, "float32")
    is_near = (x > -1) & (x < right + 1) & (y > -1) & (y < bottom + 1)
    x, y = (ops.cast(ops.clip(v, 0.0, end - 1), "int32") for v, end in ((x, right), (y, bottom)))
    entries = ops.where(is_near, (y * width + x) * 4 + types[:, None] % 4, 0)
    near = gather_rows(ops.reshape(odds, (batch, height * width * 4)), entries)
    return ops.where(is_near, _probability(near), 0.0)
