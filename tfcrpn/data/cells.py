"""Which cells of a map lie inside which quads."""

from typing import NamedTuple

import numpy as np

Size = tuple[int, int]  # height, width


class Cells(NamedTuple):
    """One row for each cell of each quad, in the order of the quads."""

    owners: np.ndarray  # the quad's index
    rows: np.ndarray
    columns: np.ndarray

    @property
    def at(self) -> tuple[np.ndarray, np.ndarray]:
        return self.rows, self.columns

    def centres(self, stride: int) -> np.ndarray:
        return (np.stack([self.columns, self.rows], axis=-1, dtype=np.float32) + 0.5) * stride


def half_planes(quads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each side's inward normal (N, 4, 2) and offset (N, 4): p lies `normal · p - offset` deep."""
    inward = (np.roll(quads, -1, axis=1) - quads)[..., ::-1] * np.array([-1, 1], np.float32)
    inward /= np.linalg.norm(inward, axis=-1, keepdims=True) + 1e-9
    return inward, (quads * inward).sum(axis=-1)


def cells_inside(quads: np.ndarray, insets: np.ndarray, size: Size, stride: int) -> Cells:
    """The cells of a picture of `size` whose centres lie at least `insets` (N,) inside a quad."""
    height, width = size[0] // stride, size[1] // stride
    ys, reach = quads[..., 1], np.maximum(-insets, 0)
    owners, rows = _cells_between(ys.min(axis=1) - reach, ys.max(axis=1) + reach, stride, height)

    # In each row, each side bounds x from the left or from the right.
    inward, offsets = half_planes(quads)
    across, down = np.moveaxis(inward[owners], -1, 0)
    needed = (offsets + insets[:, None])[owners] - down * (rows[:, None] + 0.5) * stride - 1e-3
    limits = needed / np.where(abs(across) < 1e-9, 1e-9, across)
    from_left = across > -1e-9
    left = np.where(from_left, limits, -np.inf).max(axis=1)
    right = np.where(from_left, np.inf, limits).min(axis=1)
    spans, columns = _cells_between(left, right, stride, width)
    return Cells(owners[spans], rows[spans], columns)


def _cells_between(
    lows: np.ndarray, highs: np.ndarray, stride: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each of `count` cells in a row whose centre is in a span, and the index of that span."""
    firsts = np.ceil(lows / stride - 0.5).clip(0, count).astype(int)
    lengths = (np.floor(highs / stride + 0.5).clip(0, count).astype(int) - firsts).clip(0)
    spans = np.repeat(np.arange(len(lengths)), lengths)
    return spans, np.arange(len(spans)) + (firsts + lengths - lengths.cumsum())[spans]
