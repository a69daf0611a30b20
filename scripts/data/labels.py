"""What the scripts share: the box convention, and writing a set in PaddleOCR's format."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import msgspec
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from tfcrpn.data.outlines import UNREADABLE
from tfcrpn.geometry.quads import clockwise

Box = tuple[float, float, float, float]  # left, top, right, bottom

# In font sizes.
MARGIN = 0.07
MIN_WIDTH = 0.5
MIN_HEIGHT = 0.6


class Label(msgspec.Struct, omit_defaults=True):
    transcription: str
    points: list[list[float]]
    directed: bool = False


class Reading(msgspec.Struct):
    """A box of the peer's, with what its recogniser made of it."""

    quad: list[list[float]]
    text: str = ""
    confidence: float = 0.0
    tight: bool = False  # proposed by tfcrpn, so already in our convention

    @property
    def letters(self) -> int:
        return sum(map(str.isalnum, self.text))

    @property
    def is_sure(self) -> bool:
        return self.confidence >= 0.85 and self.letters >= 2


def load_readings(folder: Path, picture: Path) -> list[Reading]:
    return msgspec.json.decode((folder / f"{picture.stem}.json").read_bytes(), type=list[Reading])


def label(quad: ArrayLike, text: str = UNREADABLE, directed: bool = False) -> Label:
    """Punctuation alone is ignored."""
    text = text if any(map(str.isalnum, text)) else UNREADABLE
    points = np.asarray(quad, np.float64).round(1).tolist()
    return Label(text, points, directed and text != UNREADABLE)


def corners(box: Box) -> np.ndarray:
    left, top, right, bottom = box
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


def window(box: Box, margin: int = 0) -> tuple[slice, slice]:
    left, top = (max(0, math.floor(side) - margin) for side in box[:2])
    right, bottom = (max(0, math.ceil(side) + margin) for side in box[2:])
    return slice(top, bottom), slice(left, right)


def around_ink(ink: Box, font_size: float) -> Box:
    left, top, right, bottom = ink
    across = max(MARGIN * font_size, (MIN_WIDTH * font_size - (right - left)) / 2)
    down = max(MARGIN * font_size, (MIN_HEIGHT * font_size - (bottom - top)) / 2)
    return left - across, top - down, right + across, bottom + down


def level(quad: ArrayLike) -> np.ndarray:
    """The quad clockwise, starting with the side that points most nearly to the right."""
    wound = clockwise(np.asarray(quad, np.float32)[None])[0]
    edges = np.roll(wound, -1, axis=0) - wound
    return np.roll(wound, -np.abs(np.arctan2(edges[:, 1], edges[:, 0])).argmin(), axis=0)


def sides(quad: np.ndarray) -> tuple[float, float]:
    return float(np.linalg.norm(quad[1] - quad[0])), float(np.linalg.norm(quad[3] - quad[0]))


def _crop_size(quad: np.ndarray) -> tuple[int, int]:
    width, height = sides(quad)
    return max(1, round(width)), max(1, round(height))


def crop(pixels: np.ndarray, quad: np.ndarray) -> np.ndarray:
    size = _crop_size(quad)
    # OpenCV's coordinates are of pixel centres, and ours of their corners.
    matrix = cv2.getPerspectiveTransform(quad.astype("f4") - 0.5, corners((0, 0, *size)) - 0.5)
    return cv2.warpPerspective(pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE)


def uncrop(box: Box, quad: np.ndarray) -> np.ndarray:
    """Where a box in the crop of `quad` lies in the picture."""
    matrix = cv2.getPerspectiveTransform(corners((0, 0, *_crop_size(quad))), quad.astype("f4"))
    return cv2.perspectiveTransform(corners(box)[None], matrix)[0]


def grown(quad: np.ndarray, along: float, across: float) -> np.ndarray:
    """The quad with pixels added at each end and on each side. Negative amounts shrink it."""
    width, height = _crop_size(quad)
    return uncrop((-along, -across, width + along, height + across), quad)


class SetWriter:
    """Writes images/, Label.txt (words) and Lines.txt, and counts the bytes of the pictures."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.megabytes = folder, 0.0
        (folder / "images").mkdir(parents=True)

    def add(
        self,
        name: str,
        picture: Path | Image.Image,
        words: Sequence[Label] | None,
        lines: Sequence[Label],
    ) -> None:
        path = self.folder / "images" / f"{name}.webp"
        if isinstance(picture, Path):
            path.write_bytes(picture.read_bytes())
        elif picture.mode == "L":
            # Clean print in eight greys is smaller without loss than it is as lossy WebP.
            greys = picture.point(lambda value: round(value * 7 / 255) * 255 // 7)
            greys.save(path, lossless=True, method=1, quality=25)
        else:
            picture.save(path, quality=65, method=2)
        self.megabytes += path.stat().st_size / 1e6
        for file_name, labels in (("Label.txt", words), ("Lines.txt", lines)):
            if labels is not None:
                with (self.folder / file_name).open("ab") as file:
                    file.write(
                        f"images/{path.name}\t".encode() + msgspec.json.encode(labels) + b"\n"
                    )
