"""Reads each line, and gives each word its part of the line's text."""

import itertools
import re
from collections.abc import Iterable

import numpy as np

from tfcrpn.errors import UsageError
from tfcrpn.reading.crops import crop_lines
from tfcrpn.reading.direction import Direction, bidi_order, is_right_to_left
from tfcrpn.reading.recogniser import PlacedText, Recogniser

SPACE_REACH = 1.5  # in characters: a space this near the gap between two words is that gap


def transcribe(
    pixels: np.ndarray,
    words: np.ndarray,
    line: np.ndarray,
    lines: np.ndarray,
    recogniser: Recogniser,
    direction: Direction = "auto",
) -> tuple[list[str], list[str]]:
    """The texts of the `words` (N, 4, 2), and of the `lines` (M, 4, 2) that `line` puts them in."""
    crops = crop_lines(pixels, words, line, lines)
    texts = _texts_of([crop.pixels for crop in crops], recogniser) if crops else []
    word_texts = [""] * len(words)
    for text, crop in zip(texts, crops, strict=True):
        for row, part in zip(crop.words, _parts(text, crop.spans, direction), strict=True):
            word_texts[row] = " ".join(part.split())
    return word_texts, [" ".join(text.split()) for text in texts]


def _texts_of(crops: list[np.ndarray], recogniser: Recogniser) -> list[str]:
    result = recogniser(crops)
    texts = list(result) if isinstance(result, Iterable) and not isinstance(result, str) else []
    if len(texts) != len(crops) or not all(isinstance(text, str) for text in texts):
        raise UsageError(f"expected {len(crops)} strings from the recogniser, got {result!r:.200}")
    return texts


def _parts(text: str, spans: np.ndarray, direction: Direction) -> list[str]:
    """A part of `text` for each of the sorted `spans` (N, 2), in shares of the crop's length."""
    if len(spans) < 2 or not text.strip():
        return [text] * len(spans)
    if isinstance(text, PlacedText):
        return _cut(text, text.positions, spans)
    if is_right_to_left(text, direction):
        return _spread(text.split(), 1 - spans[::-1, ::-1], right_to_left=True)[::-1]
    return _spread(text.split(), spans, right_to_left=False)


def _spread(tokens: list[str], spans: np.ndarray, right_to_left: bool) -> list[str]:
    """`_parts` where characters have no positions. The spans run from the line's starting side."""
    tokens = [tokens[index] for index in bidi_order(tokens, right_to_left)]
    if len(tokens) == len(spans):
        return tokens
    text = " ".join(tokens)
    edges = np.linspace(spans[0, 0], spans[-1, 1], len(text) + 1)
    parts = [part.split() for part in _cut(text, (edges[1:] + edges[:-1]) / 2, spans)]
    return [" ".join(part[index] for index in bidi_order(part, right_to_left)) for part in parts]


def _cut(text: str, positions: np.ndarray, spans: np.ndarray) -> list[str]:
    """Cuts at each gap between two spans: at a space if one is near, or else between characters.

    In a script that spaces its words, a gap inside one is the boxes' mistake, and any space wins.
    """
    reach = SPACE_REACH * (spans[-1, 1] - spans[0, 0]) / len(text)
    spaces = np.array([match.start() for match in re.finditer(r"\s", text)], int)
    starts, ends = spans[:-1, 1], spans[1:, 0]
    cuts = positions.searchsorted((starts + ends) / 2)
    if len(spaces):
        distances = abs(positions[spaces] - (starts + ends)[:, None] / 2)
        is_near = distances.min(axis=1) < reach + (ends - starts) / 2
        is_inside = [0 < cut < len(text) and _is_spaced(text[cut - 1 : cut + 1]) for cut in cuts]
        cuts = np.where(is_near | is_inside, spaces[distances.argmin(axis=1)], cuts)
    bounds = [0, *np.maximum.accumulate(cuts).tolist(), len(text)]
    return [text[start:end] for start, end in itertools.pairwise(bounds)]


def _is_spaced(letters: str) -> bool:
    """Scripts that have capitals put spaces between their words."""
    return all(each.isascii() or each.lower() != each.upper() for each in letters)
