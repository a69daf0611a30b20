"""A labelled picture, and the fixed split of a data set into training and validation."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from tfcrpn.data.files import read_bytes
from tfcrpn.errors import InputError
from tfcrpn.images import read_image


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    image: Path  # may run through a zip, and need not exist until it is read
    quads: np.ndarray  # float32 (N, 4, 2), clockwise
    ignored: np.ndarray  # bool (N,): neither text nor background
    directed: np.ndarray  # bool (N,): corner 0 is known to be the text's top-left
    # The labels refer to the picture as a viewer turns it. None only until the set is read whole.
    apply_exif: bool | None = False
    size: tuple[int, int] = (0, 0)  # width and height, where the labels state them
    degenerate: int = 0  # how many labels are ignored for having no area
    curved_indices: Sequence[int] = ()  # ignored only because their rectangle is mostly background
    polygons: Sequence[np.ndarray] = ()  # float32 (P, 2) each, as drawn; empty if all are quads
    texts: Sequence[str] = ()  # "" where a label has no transcription; empty if none has
    twisted: int = 0  # how many were written with sides that cross or fold in

    @property
    def name(self) -> str:
        return self.image.name

    @property
    def curved(self) -> int:
        return len(self.curved_indices)

    @property
    def is_curved(self) -> np.ndarray:
        """bool (N,): the label is ignored for its shape alone, and its polygon is good text."""
        return np.isin(np.arange(len(self.quads)), self.curved_indices)

    def outside(self, size: tuple[int, int]) -> np.ndarray:
        """bool (N,): the label's centre is outside a picture of this width and height."""
        centres = self.quads.mean(axis=1)
        return ((centres < 0) | (centres > size)).any(axis=1)

    def read(self) -> np.ndarray:
        """The picture as uint8 (height, width, 3) RGB, in the frame that the labels refer to."""
        encoded = read_bytes(self.image)
        try:
            pixels = read_image(encoded, apply_exif=bool(self.apply_exif), square=False)
        except InputError as error:
            raise InputError(f"{self.image}: {str(error).removeprefix('image: ')}") from None
        height, width = pixels.shape[:2]
        if all(self.size) and self.size != (width, height):
            raise InputError(
                f"{self.image}: its size is {width, height}, but it was labelled at {self.size}"
            )
        return pixels


class LazySamples(Sequence[Sample]):
    """The samples `make(index)` for each of `indices`, made when they are asked for."""

    def __init__(self, make: Callable[[int], Sample], indices: np.ndarray) -> None:
        self._make, self._indices = make, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return LazySamples(self._make, self._indices[index])
        return self._make(int(self._indices[index]))


def is_validation(name: str) -> bool:
    """True for a fixed tenth of file names. Changing this would leak validation into training."""
    return _hash(name) % 10 == 0


def split(samples: Sequence[Sample], least: int = 0) -> tuple[Sequence[Sample], Sequence[Sample]]:
    """Views of the training samples and of the validation samples.

    Where the tenth is fewer than `least` samples, others join it, up to a third of the set.
    """
    held_out = np.fromiter((is_validation(sample.name) for sample in samples), bool)
    if (wanted := min(least, len(samples) // 3) - held_out.sum()) > 0:
        others = sorted(np.flatnonzero(~held_out).tolist(), key=lambda i: _hash(samples[i].name))
        held_out[others[:wanted]] = True
    return (
        LazySamples(samples.__getitem__, np.flatnonzero(~held_out)),
        LazySamples(samples.__getitem__, np.flatnonzero(held_out)),
    )


def _hash(name: str) -> int:
    digest = hashlib.sha256(PurePath(name).stem.encode(errors="surrogateescape")).digest()
    return int.from_bytes(digest[:8])
