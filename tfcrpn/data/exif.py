"""Whether labels fit a photo's stored pixels, or the picture as its EXIF orientation turns it."""

import struct
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

from tfcrpn.data.choices import choose
from tfcrpn.data.files import blame, open_file
from tfcrpn.data.samples import Sample
from tfcrpn.errors import InputError
from tfcrpn.images.decoding import open_image

FRAMES = ("stored", "turned")


class Header(NamedTuple):
    stored: tuple[int, int]  # width and height
    orientation: int

    @property
    def turned(self) -> tuple[int, int]:
        return self.stored[::-1] if self.orientation > 4 else self.stored

    def unturn(self, quads: np.ndarray) -> np.ndarray:
        """Moves (N, 4, 2) quads from the turned picture onto the stored pixels."""
        flipped = self.orientation in (2, 3, 6, 7), self.orientation in (3, 4, 7, 8)
        quads = np.where(flipped, self.turned - quads, quads)
        return quads[..., ::-1] if self.orientation > 4 else quads


def read_header(picture: Path) -> Header:
    with blame(picture), open_file(picture) as file, open_image(file) as image:
        try:
            # The base class's method, as a PNG's own decodes every pixel.
            orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
        except (SyntaxError, ValueError, struct.error):  # viewers ignore damaged EXIF too
            orientation = 1
        # Pillow always turns a TIFF, and gives its turned size.
        turns = orientation in range(2, 9) and image.format != "TIFF"
        return Header(image.size, int(orientation or 1) if turns else 1)


def header_if_turned(picture: Path) -> Header | None:
    """None also for a picture that cannot be opened, which is reported when it is needed."""
    try:
        header = read_header(picture)
    except InputError:
        return None
    return header if header.orientation > 1 else None


def is_turned(picture: Path, read_as: Collection[str], possible: Sequence[str] = FRAMES) -> bool:
    doubt = f"{picture}: has an EXIF rotation, and its labels may fit"
    return choose(doubt, possible, read_as) == "turned"


def settle_frames(samples: list[Sample], read_as: Collection[str]) -> list[Sample]:
    """Decides `apply_exif` where a reader left it None, because tools write its format both ways.

    One tool labels a whole set, so a photo that shows its frame speaks for those that do not.
    """
    shown = {
        sample: _frames_that_fit(sample, header)
        for sample in samples
        if sample.apply_exif is None and (header := header_if_turned(sample.image))
    }
    in_set = sorted({frames[0] for frames in shown.values() if len(frames) == 1}) or FRAMES

    def settled(sample: Sample) -> Sample:
        frames = shown.get(sample, FRAMES[:1])
        frames = frames if len(frames) == 1 else in_set
        if not len(sample.quads):
            frames = frames[:1]
        return replace(sample, apply_exif=is_turned(sample.image, read_as, frames))

    return [settled(sample) if sample.apply_exif is None else sample for sample in samples]


def _frames_that_fit(sample: Sample, header: Header) -> Sequence[str]:
    sizes = dict(zip(FRAMES, (header.stored, header.turned), strict=True))
    stated = {frame for frame, size in sizes.items() if size == sample.size}
    inside = {frame for frame, size in sizes.items() if not sample.outside(size).any()}
    return sorted((stated or set(FRAMES)) & (inside or set(FRAMES)))
