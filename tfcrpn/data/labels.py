"""The labels of one training picture."""

from typing import NamedTuple

import numpy as np


class Labels(NamedTuple):
    """Words, or lines."""

    quads: np.ndarray  # float32 (N, 4, 2), clockwise
    ignored: np.ndarray  # bool (N,): neither text nor background
    directed: np.ndarray  # bool (N,): corner 0 is known to be the text's top-left


class Example(NamedTuple):
    """A unit that is None was not labelled, and teaches nothing."""

    image: np.ndarray  # uint8 (height, width, 3) RGB
    words: Labels | None
    lines: Labels | None
