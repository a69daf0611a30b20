"""Greedy suppression in tensors: each quad's leader is the strongest kept quad that overlaps it.

Both functions take quads (B, N, 4, 2) with scores (B, N), strongest first, and return each quad's
leader (B, N), numbered through the whole batch. A kept quad leads itself. So does padding, and so
may any quad that none of a picture's first `limit` leaders overlaps.
"""

from keras import KerasTensor, ops

from tfcrpn.ops.box_tree import BoxTree
from tfcrpn.ops.geometry import areas, iou
from tfcrpn.ops.runtime import repeat, take

FEW_PAIRS = 20_000.0  # trying this many costs about as much as one more round
FEW_TURNS = 200  # a GPU takes this many faster than it can ask the host whether to stop


def row_numbers(scores: KerasTensor) -> KerasTensor:
    return ops.reshape(ops.arange(ops.size(scores), dtype="int32"), ops.shape(scores))


def leaders_in_turn(
    quads: KerasTensor, scores: KerasTensor, overlap: float, limit: int | None
) -> KerasTensor:
    """Keeps one quad of each picture at a time, so that all shapes are fixed."""
    rows = row_numbers(scores)

    def unfinished(kept: KerasTensor, waiting: KerasTensor, _: KerasTensor) -> KerasTensor:
        if limit and limit <= FEW_TURNS:
            return kept < limit
        return ops.any(waiting) & (kept < limit if limit else True)

    def keep_next(kept: KerasTensor, waiting: KerasTensor, leaders: KerasTensor) -> tuple:
        leader = ops.min(ops.where(waiting, rows, rows[:, -1:]), axis=1, keepdims=True)
        overlaps = iou(take(ops.reshape(quads, (-1, 4, 2)), leader), quads)
        joins = waiting & ((overlaps > overlap) | ops.equal(rows, leader))
        return kept + 1, waiting & ~joins, ops.where(joins, leader, leaders)

    return ops.while_loop(unfinished, keep_next, (ops.array(0), scores > 0, rows))[2]


def leaders_in_rounds(
    quads: KerasTensor, scores: KerasTensor, overlap: float, limit: int | None
) -> KerasTensor:
    """Gives the same leaders in a few rounds. It needs free shapes.

    Each round lists what some likely leaders overlap, and suppresses by the overlaps listed so far.
    Only those of kept quads matter, so the result is exact once every kept quad has been listed.
    """
    tree, shape = BoxTree(quads), ops.shape(scores)
    quads, is_real = ops.reshape(quads, (-1, 4, 2)), ops.reshape(scores > 0, (-1,))
    rows, spots = row_numbers(is_real), _spots(quads)

    def doubtful(is_kept: KerasTensor, is_unlisted: KerasTensor) -> KerasTensor:
        if not limit:
            return is_kept & is_unlisted
        places = ops.reshape(ops.cumsum(ops.reshape(is_kept, shape), axis=1), (-1,))
        # Some of the first will be suppressed yet, so their successors are listed with them.
        is_open = ops.any(is_kept & is_unlisted & (places <= limit))
        return is_kept & is_unlisted & (places <= 2 * limit) & is_open

    def list_more(
        in_doubt: KerasTensor,
        is_unlisted: KerasTensor,
        overlaps: KerasTensor,
        leaders: KerasTensor,
        affordable: KerasTensor,
    ) -> tuple:
        # Quads in one spot mostly suppress each other, and listing them all would be quadratic.
        strongest = ops.segment_min(rows, ops.where(in_doubt, spots, -1), ops.size(rows))
        pairs = ops.sum(ops.cast(in_doubt, "float32")) * ops.cast(shape[1], "float32")
        is_chosen = in_doubt & (ops.equal(take(strongest, spots), rows) | (pairs <= affordable))

        stronger, weaker = tree.pairs(ops.nonzero(is_chosen)[0], overlap)
        found = _rows_where(ops.stack([stronger, weaker], axis=1), stronger < weaker)
        overlapping = iou(*(take(quads, x) for x in ops.unstack(found, 2, axis=1))) > overlap
        overlaps = ops.concatenate([overlaps, _rows_where(found, overlapping)])

        leaders = _settled(leaders, rows, *ops.unstack(overlaps, 2, axis=1))
        is_unlisted &= ~is_chosen
        in_doubt = doubtful(ops.equal(leaders, rows), is_unlisted)
        return in_doubt, is_unlisted, overlaps, leaders, 16 * affordable

    start = (doubtful(is_real, is_real), is_real, ops.zeros((0, 2), "int32"), rows, FEW_PAIRS)
    return ops.reshape(repeat(lambda in_doubt, *_: ops.any(in_doubt), list_more, start)[3], shape)


def _rows_where(rows: KerasTensor, condition: KerasTensor) -> KerasTensor:
    return take(rows, ops.nonzero(condition)[0])


def _spots(quads: KerasTensor) -> KerasTensor:
    """Hashes the rough size and place of each of N quads to a number below N."""
    octave = ops.round(ops.log2(areas(quads) + 1e-6) / 2)
    x, y = ops.unstack(quads[:, 0] + quads[:, 2], 2, axis=1)
    step = ops.power(2.0, octave + 1)
    spot = ops.floor(x / step) + 89 * ops.floor(y / step) + 1009 * octave
    return ops.cast(ops.cast(spot, "int64") % ops.cast(ops.size(spot), "int64"), "int32")


def _settled(
    leaders: KerasTensor, rows: KerasTensor, stronger: KerasTensor, weaker: KerasTensor
) -> KerasTensor:
    """Lets the kept quad of each pair suppress the other, until that changes nothing."""
    count = ops.size(rows)

    def suppress(_: KerasTensor, before: KerasTensor) -> tuple:
        suppressed = ops.where(ops.equal(take(before, stronger), stronger), weaker, -1)
        after = ops.minimum(ops.segment_min(stronger, suppressed, count), rows)
        return ops.any(ops.not_equal(after, before)), after

    return repeat(lambda has_changed, _: has_changed, suppress, (True, leaders))[1]
