"""The order in which a person would read the lines of a picture, and the words of each line.

Right-to-left text is mirrored, and vertical text turned, so that one layout serves them all.
Points and directions are complex numbers, x + iy.
"""

import heapq
import itertools
from collections.abc import Sequence

import numpy as np

from tfcrpn.reading.direction import Direction, are_vertical, bidi_order, is_right_to_left
from tfcrpn.reading.layout import layout_order

# Take a quad's corners to its centre, and to its extents to the right and downwards.
_FRAME = np.array([[1, -2, -2], [1, 2, -2], [1, 2, 2], [1, -2, 2]]) / 4


def reading_order(
    quads: np.ndarray, texts: Sequence[str] | None = None, direction: Direction = "auto"
) -> np.ndarray:
    """Indices that sort (N, 4, 2) lines, each of which starts at its text's top-left."""
    if len(quads) < 2:
        return np.arange(len(quads))
    centres, rights, downs = _frames(quads)
    widths, heights = abs(rights), abs(downs)
    starts, ends = centres - rights / 2, centres + rights / 2
    if is_right_to_left("".join(texts or ()), direction):
        starts, ends = -ends.conj(), -starts.conj()
    is_vertical = are_vertical(widths, heights)
    if not is_vertical.any():
        return layout_order(starts, ends, heights)

    tops, bottoms = centres - downs / 2, centres + downs / 2
    rows, columns = np.flatnonzero(~is_vertical), np.flatnonzero(is_vertical)
    rows = rows[layout_order(starts[rows], ends[rows], heights[rows])]
    columns = columns[layout_order(tops[columns], bottoms[columns], widths[columns])]
    # Each kind keeps its own order, and the higher goes first. Columns side by side stay together.
    up = -downs[columns].sum().conj()
    levels, floors = -(tops * up).real, -(bottoms * up).real
    levels[columns[1:][levels[columns[1:]] < floors[columns[:-1]]]] = -np.inf
    return np.array(list(heapq.merge(rows, columns, key=levels.__getitem__)))


def word_order(
    words: np.ndarray,
    line: np.ndarray,
    lines: np.ndarray,
    texts: Sequence[str] | None = None,
    direction: Direction = "auto",
) -> np.ndarray:
    """Indices that sort `words` (N, 4, 2) by their `line` (N,), and then along it."""
    _, rights, downs = _frames(lines)
    axes = _long_axes(rights, downs)
    if texts is None and direction == "rtl":
        axes = np.where(abs(downs) > abs(rights), axes, -axes)
    order = np.lexsort(((_frames(words)[0] * axes[line].conj()).real, line))
    if texts is None or (direction != "rtl" and "".join(texts).isascii()):
        return order

    ordered = []
    for index, group in itertools.groupby(order.tolist(), line.__getitem__):
        rows = list(group)
        if abs(rights[index]) >= abs(downs[index]):
            right_to_left = is_right_to_left("".join(texts[row] for row in rows), direction)
            rows = rows[:: -1 if right_to_left else 1]
            rows = [rows[i] for i in bidi_order([texts[row] for row in rows], right_to_left)]
        ordered += rows
    return np.array(ordered, int)


def spans_along(words: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Where (N, 2) each word starts and ends along its line (N, 4, 2), from the line's centre."""
    centres, rights, downs = _frames(lines)
    turns = np.exp(-1j * np.angle(_long_axes(rights, downs)))
    along = np.sort(((_points(words) - centres[:, None]) * turns[:, None]).real)
    return (along[:, ::2] + along[:, 1::2]) / 2


def _long_axes(rights: np.ndarray, downs: np.ndarray) -> np.ndarray:
    return np.where(abs(downs) > abs(rights), downs, rights)


def _frames(quads: np.ndarray) -> np.ndarray:
    return (_points(quads) @ _FRAME).T


def _points(quads: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(quads, float).view(complex)[..., 0]
