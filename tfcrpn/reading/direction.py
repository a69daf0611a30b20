"""Which way text runs: to the right, to the left, or down."""

import itertools
import unicodedata
from collections.abc import Sequence
from typing import Literal

import numpy as np

Direction = Literal["auto", "ltr", "rtl"]

# Height over width.
TALL = 1.5  # may be a vertical line, or one narrow character
VERY_TALL = 2.5  # is seldom one character

_SIGNS = {"L": 1, "R": -1, "AL": -1}


def are_vertical(widths: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Which of a picture's lines (N,) run downwards. The short ones go with the majority."""
    is_very_tall = heights > VERY_TALL * widths
    if not is_very_tall.any():
        return is_very_tall
    areas = widths * heights
    if areas[is_very_tall].sum() >= areas[~is_very_tall].sum():
        return widths < TALL * heights
    return is_very_tall & (heights > 2 * np.median(heights[~is_very_tall]))


def is_right_to_left(text: str, direction: Direction = "auto") -> bool:
    """Whether most letters are of a right-to-left script, unless the `direction` is given."""
    return _sign(text) < 0 if direction == "auto" else direction == "rtl"


def bidi_order(words: Sequence[str], right_to_left: bool) -> list[int]:
    """Takes a line's words in reading order, and gives their indices from its starting side.

    That reverses each run of words in the opposite direction, and so it also works the other way.
    """
    against = 1 if right_to_left else -1
    signs = [_sign(word) * against for word in words]
    lettered = [index for index, sign in enumerate(signs) if sign]
    order = list(range(len(words)))
    for is_against, run in itertools.groupby(lettered, lambda index: signs[index] > 0):
        if is_against:
            first, *rest = run
            end = max(rest, default=first) + 1
            order[first:end] = reversed(order[first:end])
    return order


def _sign(text: str) -> int:
    """1 for a text that is mostly left-to-right, -1 for right-to-left, and 0 for neither."""
    if text.isascii():
        return int(text.lower() != text.upper())
    votes = sum(_SIGNS.get(unicodedata.bidirectional(character), 0) for character in text)
    return (votes > 0) - (votes < 0)
