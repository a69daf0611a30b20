"""Opening and decoding picture files with Pillow."""

import importlib
import re
from types import ModuleType
from typing import IO

import cv2
import numpy as np
from PIL import Image, ImageSequence, UnidentifiedImageError
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, PREFIXES, TiffImageFile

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


def peek(stream: IO[bytes], count: int = 32) -> bytes:
    start = stream.read(count)
    stream.seek(0)
    return start


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise ValueError(
            f"reading {extra.upper()} needs the {extra} extra: pip install 'tfcrpn[{extra}]'"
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


def decode(image: Image.Image, frame: int, apply_exif: bool) -> np.ndarray:
    """RGB pixels of a frame of an image that `open_image` has just opened."""
    image.seek(frame)
    check_size(*image.size)
    if isinstance(image, JpegImageFile) and image.mode == "RGB":
        pixels = _decode_into_array(image)
        return turned(pixels, image) if apply_exif else pixels
    if isinstance(image, TiffImageFile):
        # It applies Pillow's limit when it has to find memory itself.
        stored_size = image.tag_v2[IMAGEWIDTH], image.tag_v2[IMAGELENGTH]
        image.im = Image.new(image.mode, stored_size).im
    return from_image(image, apply_exif)


def _decode_into_array(image: Image.Image) -> np.ndarray:
    """Copying a photo out of Pillow's own memory takes as long as decoding it."""
    padded = np.zeros((image.height, image.width, 4), np.uint8)  # how Pillow lays out RGB
    image.im = Image.frombuffer("RGBX", image.size, padded, "raw", "RGBX", 0, 1).im
    image.load()
    pixels = cv2.cvtColor(padded, cv2.COLOR_RGBA2RGB)
    image.im = Image.new("RGB", (1, 1)).im  # frees `padded` before the picture is turned
    return pixels
