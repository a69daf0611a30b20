"""SynthText: gt.mat holds the name of each picture, and its words as a 2 x 4 x N array."""

from pathlib import Path

import numpy as np

from tfcrpn.data.files import blame, read_matlab
from tfcrpn.data.outlines import MAX_COORDINATE, is_degenerate, tidy_quads
from tfcrpn.data.samples import LazySamples, Sample

_CHUNK = 100_000  # words tidied at a time, to bound the temporary arrays


class _Table:
    """All the labels in a few flat arrays, which forked workers share without copying."""

    def __init__(self, folder: Path, names: np.ndarray, words: np.ndarray) -> None:
        self.folder = folder
        self.names = np.array([name.item().encode() for name in names.flat])
        self.starts = np.cumsum([0, *(boxes.size // 8 for boxes in words.flat)])
        self.quads = np.empty((self.starts[-1], 4, 2), np.float32)
        for start, boxes in zip(self.starts, words.flat, strict=False):
            # MATLAB drops the last axis where there is only one word.
            self.quads[start : start + boxes.size // 8] = boxes.reshape(2, 4, boxes.size // 8).T
        self.directed, self.degenerate = np.empty((2, len(self.quads)), bool)
        for start in range(0, len(self.quads), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            quads = self.quads[chunk]
            quads[~(np.abs(quads) < MAX_COORDINATE).all(axis=(1, 2))] = 0
            quads[:], self.directed[chunk] = tidy_quads(quads)
            self.degenerate[chunk] = is_degenerate(quads)

    def sample(self, index: int) -> Sample:
        words = slice(self.starts[index], self.starts[index + 1])
        image, ignored = self.folder / self.names[index].decode(), self.degenerate[words]
        return Sample(
            image, self.quads[words], ignored, self.directed[words], degenerate=int(ignored.sum())
        )


def read(path: Path) -> LazySamples:
    cells = read_matlab(path, ("imnames", "wordBB"))
    with blame(path):
        if len(cells) < 2:
            raise ValueError("expected SynthText's gt.mat, with imnames and wordBB")
        names, words = cells["imnames"], cells["wordBB"]
        if names.size != words.size:
            raise ValueError(f"has {names.size} imnames but {words.size} wordBB")
        return LazySamples(_Table(path.parent, names, words).sample, np.arange(names.size))
