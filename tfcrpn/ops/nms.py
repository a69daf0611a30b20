"""Non-maximum suppression of quads, and the merging step of EAST's locality-aware NMS."""

from keras import KerasTensor, ops

from tfcrpn.ops import native
from tfcrpn.ops.geometry import aligned, iou, pairwise_shared_areas
from tfcrpn.ops.tensors import (
    ScoredQuads,
    best_rows,
    blank_unless,
    checked,
    gather_rows,
    pad_rows,
)

FARTHEST = 1e7  # past this, float32 cannot tell pixels apart


def quad_nms(
    quads: KerasTensor,
    scores: KerasTensor,
    overlap: float,
    *,
    merge: bool = False,
    limit: int | None = None,
) -> ScoredQuads:
    """Keeps each quad that no stronger kept quad overlaps by an IoU above `overlap`.

    Quads with a NaN or infinite coordinate are dropped.

    Args:
        quads: (B, N, 4, 2).
        scores: (B, N).
        merge: Replace each kept quad by the score-weighted mean of itself and those it suppresses.
        limit: The number of rows to return. None, which needs plain TensorFlow, drops nothing.

    Returns:
        Quads and scores, strongest first.
    """
    quads, scores = _checked(quads, scores, overlap)
    if library := native.library():
        quads, scores = library.tfcrpn_quad_nms(
            quads, scores, overlap=overlap, merge=merge, limit=limit or 0
        )
        return (quads, scores) if limit else best_rows(quads, scores, None)

    quads, scores = _usable(quads, scores)
    rows = ops.cumsum(ops.ones_like(scores, "int32"), axis=1) - 1

    def unfinished(kept: KerasTensor, waiting: KerasTensor, _: KerasTensor) -> KerasTensor:
        return ops.any(waiting > 0) & (kept < limit if limit else True)

    def keep_next(kept: KerasTensor, waiting: KerasTensor, leaders: KerasTensor) -> tuple:
        leader = ops.argmax(waiting, axis=1)[:, None]
        quad = gather_rows(quads, leader)
        overlaps = iou(quad, quads, pairwise_shared_areas(quad, quads)[:, 0])
        joins = (waiting > 0) & ((overlaps > overlap) | ops.equal(rows, leader))
        return kept + 1, ops.where(joins, 0.0, waiting), ops.where(joins, leader, leaders)

    _, waiting, leaders = ops.while_loop(unfinished, keep_next, (ops.array(0), scores, rows))
    scores -= waiting
    if merge:
        quads = _weighted_means(quads, scores, leaders)
    return best_rows(quads, ops.where(ops.equal(leaders, rows), scores, 0.0), limit)


def merge_neighbours(quads: KerasTensor, scores: KerasTensor, overlap: float) -> ScoredQuads:
    """Blends each quad into the running mean of those just before it while they overlap.

    Takes quads (B, N, 4, 2) in the order of their cells, and scores (B, N). Returns the same
    shapes: one row for each run, in order, scored by the sum of its members' scores.
    """
    quads, scores = _checked(quads, scores, overlap)
    if library := native.library():
        return tuple(library.tfcrpn_merge_neighbours(quads, scores, overlap=overlap))

    count = ops.shape(scores)[1]
    quads, scores = (ops.moveaxis(x, 1, 0) for x in _usable(quads, scores))

    def add_next(run: tuple, row: tuple) -> tuple:
        (mean, weight, number), (quad, score) = run, row
        starts = (score > 0) & (iou(mean, quad) <= overlap)
        mean = ops.where(starts[:, None, None], quad, mean)
        weight = ops.where(starts, 0.0, weight) + score
        mean += (aligned(quad, mean) - mean) * ops.divide_no_nan(score, weight)[:, None, None]
        run = (mean, weight, number + ops.cast(starts, "int32"))
        return run, run

    empty = (quads[-1], scores[-1], ops.zeros_like(scores[-1], "int32"))
    means, weights, numbers = (
        ops.moveaxis(x, 0, 1) for x in ops.scan(add_next, empty, (quads, scores))[1]
    )
    # A run's result stands in its last row.
    is_last = (numbers > 0) & ops.not_equal(numbers, pad_rows(numbers[:, 1:], 1))
    order = ops.argsort(ops.where(is_last, numbers, count + 1), axis=1)[:, :count]
    means, weights = blank_unless(is_last, means, weights)
    return gather_rows(means, order), gather_rows(weights, order)


def _checked(quads: KerasTensor, scores: KerasTensor, overlap: float) -> ScoredQuads:
    if not 0 <= overlap <= 1:
        raise ValueError(f"overlap must be between 0 and 1, got {overlap}")
    quads = checked("quads", quads, None, None, 4, 2)
    return quads, checked("scores", scores, *quads.shape[:2])


def _usable(quads: KerasTensor, scores: KerasTensor) -> ScoredQuads:
    """Blanks broken rows, and adds a blank one so that the loops never see an empty list."""
    is_usable = (scores > 0) & ops.all(ops.abs(quads) < FARTHEST, axis=(-2, -1))
    quads, scores = blank_unless(is_usable, quads, scores)
    return pad_rows(quads, 1), pad_rows(scores, 1)


def _weighted_means(quads: KerasTensor, scores: KerasTensor, leaders: KerasTensor) -> KerasTensor:
    """Moves each leader to the mean of the quads that name it."""
    batch, count = ops.shape(scores)
    groups = ops.reshape(leaders + ops.arange(batch, dtype="int32")[:, None] * count, (-1,))
    references = gather_rows(quads, leaders)
    weights = ops.reshape(scores, (-1, 1, 1))
    pulls = ops.reshape(aligned(quads, references) - references, (-1, 4, 2)) * weights
    pulls, weights = (ops.segment_sum(x, groups, batch * count) for x in (pulls, weights))
    return quads + ops.reshape(ops.divide_no_nan(pulls, weights), (batch, count, 4, 2))
