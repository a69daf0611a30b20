"""The picture of a line that a recogniser is given."""

from typing import NamedTuple

import numpy as np

from tfcrpn.reading.order import spans_along
from tfcrpn.rendering.drawing import crop_quad, quad_sizes, scaled

MARGIN = 0.15  # all round, as a share of the shorter side
BENT = 0.65  # of its own height: a line whose words are all lower than this is not straight


class LineCrop(NamedTuple):
    pixels: np.ndarray
    words: np.ndarray  # (K,): its rows of the picture's words, from the left or the top
    spans: np.ndarray  # (K, 2): where each starts and ends, in shares of the crop's length


def crop_lines(
    pixels: np.ndarray, words: np.ndarray, line: np.ndarray, lines: np.ndarray
) -> list[LineCrop]:
    """A crop for each of the `lines` (M, 4, 2). `line` (N,) puts the `words` (N, 4, 2) in them."""
    spans, word_heights = spans_along(words, lines[line]), quad_sizes(words)[:, 1]
    order = np.lexsort((spans.sum(axis=1), line))
    members = np.split(order, line[order].searchsorted(np.arange(1, len(lines))))
    crops = []
    for quad, (width, height), rows in zip(lines, quad_sizes(lines), members, strict=False):
        if len(rows) > 1 and width > height and word_heights[rows].max() < BENT * height:
            crops.append(_straightened(pixels, words, rows))
        else:
            crop = crop_quad(pixels, quad, MARGIN)
            crops.append(LineCrop(crop, rows, spans[rows] / max(crop.shape[:2]) + 0.5))
    return crops


def _straightened(pixels: np.ndarray, words: np.ndarray, rows: np.ndarray) -> LineCrop:
    """The words' own crops, side by side."""
    parts = [crop_quad(pixels, words[row], MARGIN) for row in rows]
    height = max(len(part) for part in parts)
    parts = [scaled(part, height / len(part)) for part in parts]
    edges = np.cumsum([0, *(part.shape[1] for part in parts)])
    return LineCrop(np.hstack(parts), rows, np.column_stack([edges[:-1], edges[1:]]) / edges[-1])
