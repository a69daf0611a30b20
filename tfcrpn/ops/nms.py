"""Non-maximum suppression of quads, and the merging step of EAST's locality-aware NMS."""

from keras import KerasTensor, ops

from tfcrpn.ops import native
from tfcrpn.ops.geometry import aligned, iou
from tfcrpn.ops.leaders import leaders_in_rounds, leaders_in_turn, row_numbers
from tfcrpn.ops.runtime import has_free_shapes, take
from tfcrpn.ops.tensors import (
    ScoredQuads,
    best_rows,
    blank_unless,
    checked,
    gather_rows,
    pad_rows,
    strongest,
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
        limit: The number of rows to return. None, which needs free shapes, drops nothing.

    Returns:
        Quads and scores, strongest first.
    """
    quads, scores = _checked(quads, scores, overlap)
    if library := native.library():
        quads, scores = library.tfcrpn_quad_nms(
            quads, scores, overlap=overlap, merge=merge, limit=limit or 0
        )
        return (quads, scores) if limit else best_rows(quads, scores, None)

    is_free = has_free_shapes()
    quads, scores = _usable(quads, scores)
    scores, order = strongest(scores, None if is_free else scores.shape[1])
    quads = gather_rows(quads, order)
    leaders = (leaders_in_rounds if is_free else leaders_in_turn)(quads, scores, overlap, limit)
    if merge:
        quads = _weighted_means(quads, scores, leaders)
    return best_rows(quads, ops.where(ops.equal(leaders, row_numbers(scores)), scores, 0.0), limit)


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
    rows, leaders = ops.reshape(quads, (-1, 4, 2)), ops.reshape(leaders, (-1,))
    references, weights = take(rows, leaders), ops.reshape(scores, (-1, 1, 1))
    pulls = (aligned(rows, references) - references) * weights
    pulls, weights = (ops.segment_sum(x, leaders, ops.size(leaders)) for x in (pulls, weights))
    return quads + ops.reshape(ops.divide_no_nan(pulls, weights), ops.shape(quads))
