"""Puts words into lines, so that each says what the other missed.

Every word ends up in one line, and every line has a word. Words in a line do not overlap, and any
stretch of a high-scoring line that no word covers becomes a word.
"""

from typing import NamedTuple

import numpy as np
from keras import KerasTensor, ops

from tfcrpn.inference.boxes import Boxes, heights, rows_at, together, where
from tfcrpn.inference.frames import Frames, frames_of, points_in_boxes
from tfcrpn.ops.runtime import indices_of, take

# In heights of the line.
TALLEST_WORD = 2.2
SPACE = 0.3  # left between a word and a stretch that becomes a word
WIDEST_SPACE = 1.0  # beyond two of those, between two words
SHORTEST_WORD = 0.5  # beyond one of those, at the end of a line
STRAIGHT = 0.22  # the words of a straight line reach this far to both sides of it, on average

REPEATED = 0.6  # of a word's length: with this much under a longer word, it is the same word
PLACES = 4096  # along a line, for sorting


class Placed(NamedTuple):
    """Words, each with its line and where it starts and ends, from that line's centre."""

    quads: KerasTensor
    scores: KerasTensor
    line: KerasTensor
    starts: KerasTensor
    ends: KerasTensor


def words_in_lines(
    words: Boxes, lines: Boxes, threshold: KerasTensor, fill: float
) -> tuple[Boxes, KerasTensor, Boxes]:
    """The words that score `threshold`, the line of each, and the lines, from their long sides.

    A line that scores `fill` lends its score to its words, and to the stretches between them.
    """
    line, lines = _assigned(words, lines)
    is_filled = lines.scores >= ops.maximum(threshold, fill)
    scores = ops.maximum(words.scores, take(ops.where(is_filled, lines.scores, 0.0), line))
    kept = indices_of(scores >= threshold)
    words, line = rows_at(kept, Boxes(words.quads, scores)), take(line, kept)

    frames, count = frames_of(lines.quads), ops.shape(lines.scores)[0]
    u, v = rows_at(line, frames).coordinates(words.quads)
    placed = Placed(*words, line, ops.min(u, 1, initial=np.inf), ops.max(u, 1, initial=-np.inf))
    # A word on a steep part of a curve can be as high as the line's box, but it is off centre.
    sides = ops.minimum(ops.max(v, 1, initial=-np.inf), -ops.min(v, 1, initial=np.inf))
    is_straight = ops.segment_sum(sides / take(frames.heights, line) - STRAIGHT, line, count) >= 0

    placed = _without_repeats(_sorted(placed, frames), is_straight)
    missed = _uncovered(placed, lines, frames, is_straight & is_filled)
    placed = together(_apart(placed, frames, is_straight), missed)

    reach = ops.stack([-placed.starts, placed.ends, placed.scores], axis=1)
    reach = ops.segment_max(reach, placed.line, count)
    start, end = (ops.maximum(reach[:, side], frames.lengths / 2) for side in (0, 1))
    is_used = ops.segment_sum(ops.ones_like(placed.line), placed.line, count) > 0
    quads = _stretch(lines.quads, frames.lengths, -start, end)
    lines = where(is_used, Boxes(quads, ops.maximum(lines.scores, reach[:, 2])))
    numbers = ops.cumsum(ops.cast(is_used, "int32")) - 1
    return Boxes(placed.quads, placed.scores), take(numbers, placed.line), lines


def _assigned(words: Boxes, lines: Boxes) -> tuple[KerasTensor, Boxes]:
    """Each word's line: the one round its centre that is most like it, or else a new one."""
    count = ops.shape(words.scores)[0]
    word, line = points_in_boxes(ops.mean(words.quads, axis=1), lines.quads)
    ratios = take(heights(words.quads), word) / take(heights(lines.quads), line)
    misfits = ops.abs(ops.log(ratios + 1e-6))
    is_best = ops.equal(misfits, take(ops.segment_min(misfits, word, count), word))
    best = ops.segment_max(ops.where(is_best & (ratios < TALLEST_WORD), line, -1), word, count)
    is_alone = best < 0
    new = ops.shape(lines.scores)[0] + ops.cumsum(ops.cast(is_alone, "int32")) - 1
    return ops.where(is_alone, new, best), together(lines, where(is_alone, words))


def _sorted(words: Placed, frames: Frames) -> Placed:
    share = (words.starts + words.ends) / (2 * take(frames.lengths, words.line)) + 0.5
    keys = words.line * PLACES + ops.cast(ops.clip(share, 0, 1) * (PLACES - 1), "int32")
    return rows_at(ops.top_k(-keys, ops.shape(keys)[0])[1], words)


def _neighbours(words: Placed, step: int) -> tuple[Placed, KerasTensor]:
    """The word `step` rows on from each sorted word, and whether that is in the same line."""
    count = ops.shape(words.line)[0]
    wanted = ops.arange(count, dtype="int32") + step
    rows = ops.minimum(ops.maximum(wanted, 0), count - 1)
    others = rows_at(rows, words)
    return others, ops.equal(rows, wanted) & ops.equal(others.line, words.line)


def _without_repeats(words: Placed, is_straight: KerasTensor) -> Placed:
    def repeats(step: int) -> KerasTensor:
        others, is_beside = _neighbours(words, step)
        shared = ops.minimum(words.ends, others.ends) - ops.maximum(words.starts, others.starts)
        own, other = words.ends - words.starts, others.ends - others.starts
        return is_beside & (shared > REPEATED * own) & (own < other if step > 0 else own <= other)

    return where(~((repeats(-1) | repeats(1)) & take(is_straight, words.line)), words)


def _apart(words: Placed, frames: Frames, is_straight: KerasTensor) -> Placed:
    """Cuts neighbours that overlap at the middle of what they share."""
    (before, has_before), (after, has_after) = (_neighbours(words, step) for step in (-1, 1))
    is_cut, frames = take(is_straight, words.line), rows_at(words.line, frames)
    middles = (words.starts + words.ends) / 2
    low = ops.where(is_cut & has_before, (before.ends + words.starts) / 2, words.starts)
    high = ops.where(is_cut & has_after, (words.ends + after.starts) / 2, words.ends)
    low, high = ops.minimum(low, middles - 1), ops.maximum(high, middles + 1)
    u, _ = frames.coordinates(words.quads)
    moves = ops.minimum(ops.maximum(u, ops.expand_dims(low, 1)), ops.expand_dims(high, 1)) - u
    moves = ops.expand_dims(moves, 2) * ops.expand_dims(frames.axes, 1)
    return words._replace(quads=words.quads + moves)


def _uncovered(words: Placed, lines: Boxes, frames: Frames, is_filled: KerasTensor) -> Placed:
    """The stretch before each word, and after each line's last, where a word would fit."""
    count, (before, has_before) = ops.shape(lines.scores)[0], _neighbours(words, -1)
    half, spaces = frames.lengths / 2, SPACE * frames.heights
    own_half, own_spaces = take(half, words.line), take(spaces, words.line)
    last_ends = ops.segment_max(words.ends, words.line, count)
    has_word = ops.segment_sum(ops.ones_like(words.line), words.line, count) > 0

    line = ops.concatenate([words.line, ops.arange(count, dtype="int32")])
    starts = ops.concatenate(
        [
            ops.where(has_before, before.ends + own_spaces, -own_half),
            ops.where(has_word, last_ends + spaces, -half),
        ]
    )
    ends = ops.concatenate([words.starts - own_spaces, half])
    least = ops.concatenate(
        [
            ops.where(has_before, WIDEST_SPACE, SHORTEST_WORD),
            ops.where(has_word, SHORTEST_WORD, 0.0),
        ]
    )
    rows = indices_of(take(is_filled, line) & (ends - starts > least * take(frames.heights, line)))
    line, starts, ends = (take(x, rows) for x in (line, starts, ends))
    quads = _stretch(take(lines.quads, line), take(frames.lengths, line), starts, ends)

    # A word of another line may reach over the stretch.
    covered, _ = points_in_boxes(ops.mean(quads, axis=1), words.quads)
    is_free = ops.equal(ops.segment_sum(ops.ones_like(covered), covered, ops.shape(line)[0]), 0)
    return where(is_free, Placed(quads, take(lines.scores, line), line, starts, ends))


def _stretch(
    quads: KerasTensor, lengths: KerasTensor, starts: KerasTensor, ends: KerasTensor
) -> KerasTensor:
    """The part of each line's quad between two distances from its centre."""
    shares = ops.stack([starts, ends, ends, starts], axis=1) / ops.expand_dims(lengths, 1) + 0.5
    left, right = (take(quads, x, 1) for x in np.array([[0, 0, 3, 3], [1, 1, 2, 2]], np.int32))
    return left + (right - left) * ops.expand_dims(shares, 2)
