"""Settles which corner each line starts at, from its own letters and those of the other lines.

A blurred line, or one in a script that the classifier has not seen, may read as well upside down.
But most lines of a picture share a direction, and most pictures are upright, so each line's own
evidence is weighed against both.
"""

import math

import numpy as np
from keras import KerasTensor, ops

from tfcrpn.inference.frames import frames_of
from tfcrpn.model.orientation import OrientationClassifier
from tfcrpn.ops.geometry import TURNS, start_at
from tfcrpn.ops.runtime import argmax, take

MOST_LINES = 32  # that are read; the rest follow them
MOST_PATCHES = 12  # for one line
PATCH_BUDGET = 64  # for one picture
CONFIDENCE = 1.5  # multiplies the classifier's logits
MOST_VOTES = 6  # that the lines count for together, since one font misleads them all alike
STRAYS = 0.05  # the share of lines that go their own way
UPRIGHT = 3.0  # log odds of an upright picture, against any other direction
UPRIGHT_STRAY = 2.0  # the same for a line that goes its own way

_ANGLES = np.linspace(0, math.tau, 16, endpoint=False, dtype=np.float32)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def upright_starts(quads: KerasTensor) -> KerasTensor:
    """The corner (N,) from which each quad's side runs most nearly to the right."""
    return argmax(_headings(quads)[..., 0])


def read_starts(
    classifier: OrientationClassifier, pixels: KerasTensor, quads: KerasTensor
) -> KerasTensor:
    """The corner (N,) at which the text of each quad starts. There must be at least one."""
    count, own = ops.shape(quads)[0], frames_of(quads)
    turns = ops.cast(own.heights > own.lengths, "int32")
    frames = frames_of(start_at(quads, turns))
    # Long lines are the clearest, and those that are not level the likeliest to differ.
    worth = ops.minimum(frames.lengths / frames.heights, 8.0) * (1 + ops.abs(frames.axes[:, 1]))
    _, chosen = ops.top_k(worth * ops.minimum(frames.heights, 16.0), ops.minimum(count, MOST_LINES))
    centres, axes, lengths, heights = (ops.expand_dims(take(x, chosen), 1) for x in frames)

    each = ops.cast(ops.minimum(PATCH_BUDGET // ops.shape(chosen)[0], MOST_PATCHES), "float32")
    steps = ((ops.arange(each, dtype="float32") + 0.5) / each - 0.5) * (lengths - heights)
    points = centres + ops.expand_dims(steps, 2) * axes
    rest = ops.stack([heights, ops.arctan2(axes[..., 1], axes[..., 0])], axis=-1)
    places = ops.concatenate([points, rest + ops.zeros_like(points)], axis=-1)
    logits = classifier(ops.expand_dims(pixels, 0), ops.reshape(places, (1, -1, 4)))

    # Patches share a font and may overlap, so their evidence grows more slowly than their number.
    distinct = ops.minimum(lengths / heights, each)
    evidence = ops.mean(ops.reshape(logits, ops.shape(places)), axis=1) * ops.sqrt(distinct)
    evidence = ops.scatter(ops.expand_dims(chosen, 1), CONFIDENCE * evidence, (count, 4))
    return (agreed_starts(start_at(quads, turns), evidence) + turns) % 4


def agreed_starts(quads: KerasTensor, evidence: KerasTensor) -> KerasTensor:
    """The likeliest first corner (N,) of quads (N, 4, 2), given logits (N, 4) for each."""
    headings = _headings(quads)
    strays = ops.softmax(UPRIGHT_STRAY * ops.square(ops.relu(headings[..., 0])))
    follows = ops.square(ops.relu(ops.matmul(headings, _DIRECTIONS)))
    # The chance of each heading, were the picture to read in each direction: (N, 4, directions).
    chances = STRAYS * ops.expand_dims(strays, 2) + (1 - STRAYS) * follows
    own = ops.expand_dims(ops.softmax(evidence), 2) * chances
    votes = ops.log(ops.sum(own, axis=1))
    prior = UPRIGHT * np.maximum(_DIRECTIONS[0], 0) ** 2
    voters = ops.clip(ops.cast(ops.shape(quads)[0], "float32"), MOST_VOTES, MOST_LINES)
    others = ops.softmax((ops.sum(votes, axis=0) - votes) * MOST_VOTES / voters + prior)
    return argmax(ops.sum(own * ops.expand_dims(others, 1), axis=-1))


def starts_like(quads: KerasTensor, lines: KerasTensor) -> KerasTensor:
    """The corner (N,) from which each quad runs most nearly as its line (N, 4, 2) does."""
    return argmax(ops.sum(_headings(quads) * _headings(lines)[:, :1], axis=-1))


def _headings(quads: KerasTensor) -> KerasTensor:
    """Unit vectors (N, 4, 2) from each corner to the next."""
    sides = take(quads, TURNS[1], axis=1) - quads
    return sides * ops.rsqrt(ops.sum(sides * sides, axis=-1, keepdims=True) + 1e-9)
