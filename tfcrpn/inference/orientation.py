"""Settles which corner each word starts at, from its own letters and those of its neighbours.

One blurred word often reads as well upside down. But most words of a picture share a direction, so
each word's own evidence is weighed against what all the others say that direction is.
"""

import math

import numpy as np
from keras import KerasTensor, ops

from tfcrpn.model.orientation import LetterHead, even_places
from tfcrpn.ops import runtime
from tfcrpn.ops.geometry import start_at

MOST_TILES = 6  # for one word
TILE_BUDGET = 256  # for one picture; the more words vote, the less each needs to be read
CONFIDENCE = 1.5  # multiplies the evidence of the letters
KEEPS_AXIS = 1.5  # log odds that the RoI head has the line of reading right, if not its sense
STRAYS = 0.07  # the share of words that go their own way
UPRIGHT = 1.5  # log odds of an upright picture, against any other direction

_ANGLES = np.linspace(0, math.tau, 16, endpoint=False, dtype=np.float32)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def from_top_left(head: LetterHead, image: KerasTensor, quads: KerasTensor) -> KerasTensor:
    """Renumbers a picture's quads (N, 4, 2) to start where their text does."""

    def renumbered() -> KerasTensor:
        return start_at(quads, agreed_starts(quads, _evidence(head, image, quads)))

    # oneDNN's convolutions fail on an empty batch.
    return runtime.branch(ops.shape(quads)[0] > 0, renumbered, lambda: quads)


def _evidence(head: LetterHead, image: KerasTensor, quads: KerasTensor) -> KerasTensor:
    tiles = ops.clip(TILE_BUDGET // ops.shape(quads)[0], 1, MOST_TILES)
    logits = head(image[None], quads[None], even_places(tiles))
    # Tiles overlap and share a font, so their evidence grows more slowly than their number.
    evidence = CONFIDENCE * ops.sum(logits[0], axis=1) * ops.rsqrt(ops.cast(tiles, "float32"))
    return evidence + np.array([KEEPS_AXIS, 0, KEEPS_AXIS, 0], np.float32)


def agreed_starts(quads: KerasTensor, evidence: KerasTensor) -> KerasTensor:
    """The likeliest first corner (N,) of quads (N, 4, 2), given logits (N, 4) for each."""
    headings = ops.normalize(ops.roll(quads, -1, axis=1) - quads)
    # The chance of each heading, were the picture to read in each direction: (N, 4, directions).
    chances = STRAYS / 4 + (1 - STRAYS) * ops.square(ops.relu(ops.matmul(headings, _DIRECTIONS)))
    own = ops.softmax(evidence)[..., None] * chances
    votes = ops.log(ops.sum(own, axis=1))
    prior = UPRIGHT * np.maximum(_DIRECTIONS[0], 0) ** 2
    others = ops.softmax(ops.sum(votes, axis=0) - votes + prior)
    return ops.argmax(ops.sum(own * others[:, None], axis=-1), axis=-1)
