"""Opening and decoding picture files with Pillow."""

import importlib
import re
from types import ModuleType
from typing import IO

import numpy as np
from PIL import Image, ImageSequence, UnidentifiedImageError
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, MM, OPEN_INFO, PREFIXES, TiffImageFile

from tfcrpn.errors import InputError
from tfcrpn.images.pixels import check_size, from_image, turned

# `Image.open` warns at 89 megapixels and refuses 179, by a setting that the whole process shares.
# Formats that hold larger pictures are opened by their classes, which leave the limit to us.
_LARGE_FORMATS: dict[bytes, type[Image.Image]] = {
    b"\xff\xd8\xff": JpegImageFile,
    b"\x89PNG": PngImageFile,
    b"BM": BmpImageFile,
    **dict.fromkeys(PREFIXES, TiffImageFile),
}
_HEIC = re.compile(rb"....ftyp(he[iv][cxms]|m[is]f1(?!.*avi[fs]))", re.DOTALL)
_SUBFILE_TYPE, _THUMBNAIL_OR_MASK = 254, 0b101
_BAND = 64  # rows that are turned at a time, so that they stay in the processor's cache

# Pillow opens 16-bit WhiteIsZero only in little-endian files.
OPEN_INFO.setdefault((MM, 0, (1,), 1, (16,), ()), ("I;16B", "I;16B"))


def peek(stream: IO[bytes], count: int = 32) -> bytes:
    start = stream.read(count)
    stream.seek(0)
    return start


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise InputError(
            f"{extra.upper()} needs the {extra} extra: pip install 'tfcrpn[{extra}]'"
        ) from None


def is_tiff(stream: IO[bytes]) -> bool:
    return peek(stream).startswith(tuple(PREFIXES))


def open_image(stream: IO[bytes]) -> Image.Image:
    """Reads the header only. The format is told by the content."""
    start = peek(stream)
    if _HEIC.match(start):
        opener = import_extra("pillow_heif", "heic").HeifImageFile
    else:
        known = (kind for prefix, kind in _LARGE_FORMATS.items() if start.startswith(prefix))
        opener = next(known, Image.open)
    try:
        return opener(stream)
    except SyntaxError:
        raise UnidentifiedImageError from None


def page_frames(image: Image.Image) -> list[int]:
    """The frames that are pages. An animation or a phone's burst is one picture."""
    if not isinstance(image, TiffImageFile):
        return [image.tell()]
    frames = [
        image.tell()
        for _ in ImageSequence.Iterator(image)
        if not image.tag_v2.get(_SUBFILE_TYPE, 0) & _THUMBNAIL_OR_MASK
    ]
    return frames or [0]


def decode(image: Image.Image, frame: int, apply_exif: bool, square: bool) -> np.ndarray:
    """RGB pixels of a frame of an image that `open_image` has just opened."""
    image.seek(frame)
    check_size(*image.size)
    if isinstance(image, JpegImageFile) and image.mode == "RGB":
        padded = _decode_into_array(image)
        return _without_padding(turned(padded, image) if apply_exif else padded)
    if isinstance(image, TiffImageFile):
        # It applies Pillow's limit when it has to find memory itself.
        stored_size = image.tag_v2[IMAGEWIDTH], image.tag_v2[IMAGELENGTH]
        image.im = Image.new(image.mode, stored_size).im
    return from_image(image, apply_exif, square)


def _decode_into_array(image: Image.Image) -> np.ndarray:
    """Copying a photo out of Pillow's own memory takes as long as decoding it."""
    padded = np.zeros((image.height, image.width), np.uint32)  # Pillow pads RGB to four bytes
    image.im = Image.frombuffer("RGBX", image.size, padded, "raw", "RGBX", 0, 1).im
    image.load()
    return padded


def _without_padding(padded: np.ndarray) -> np.ndarray:
    """uint32 (H, W) to uint8 (H, W, 3), several times faster than by slicing channels."""
    height, width = padded.shape
    packed = np.empty(3 * padded.size + 1, np.uint8)
    # Pixels are written in order, three bytes apart, so each overwrites the last one's padding.
    overlapping = np.ndarray(padded.size, np.uint32, packed, strides=(3,))
    for top in range(0, height, _BAND):
        overlapping[top * width : (top + _BAND) * width] = padded[top : top + _BAND].ravel()
    return packed[:-1].reshape(height, width, 3)
