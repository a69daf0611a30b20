"""From arrays and Pillow images of any kind to uint8 RGB."""

import struct

import cv2
import numpy as np
from PIL import ExifTags, Image

MAX_PIXELS = 500_000_000  # the largest phone photos have 200 million
LIGHT_INK = 160  # a transparent picture whose mean grey is above this is laid on black

# EXIF orientations 5 to 8 are transposed. Then these are flipped, by `cv2.flip`'s code.
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise ValueError(
            f"is {width} by {height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels"
            if width and height
            else "has no pixels"
        )


def from_array(array: np.ndarray) -> np.ndarray:
    if advice := _advice(array):
        raise ValueError(
            "expected a uint8 array of (height, width) or (height, width, 1 to 4), "
            f"got {array.dtype} {array.shape}; {advice}"
        )
    check_size(array.shape[1], array.shape[0])
    if array.shape[2:] == (3,):
        return np.ascontiguousarray(array)
    return from_image(Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array), False)


def _advice(array: np.ndarray) -> str | None:
    """What to pass instead, if anything."""
    if array.ndim not in (2, 3):
        return "pass one picture, a batch to `map`, or an encoded file as bytes"
    if array.ndim == 3 and not 1 <= array.shape[2] <= 4:
        return "if the channels come first, pass array.transpose(1, 2, 0)"
    if array.dtype != np.uint8:
        return "scale it to 0 to 255, and pass array.astype('uint8')"
    return None


def from_image(image: Image.Image, apply_exif: bool) -> np.ndarray:
    check_size(*image.size)
    image.load()  # turns a TIFF, and takes away its orientation
    plain = image
    if plain.mode.startswith(("I", "F")):
        plain = _stretch(plain)
    if plain.has_transparency_data:
        plain = _flatten(plain if plain.mode == "RGBA" else plain.convert("RGBA"))
    if plain.mode == "L":
        pixels = cv2.cvtColor(np.asarray(plain), cv2.COLOR_GRAY2RGB)
    else:
        pixels = np.asarray(plain if plain.mode == "RGB" else plain.convert("RGB"))
    return turned(pixels, image) if apply_exif else pixels


def turned(pixels: np.ndarray, image: Image.Image) -> np.ndarray:
    """The `pixels` of `image`, turned as its EXIF orientation says."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):  # viewers ignore damaged EXIF too
        return pixels
    if orientation in (5, 6, 7, 8):
        pixels = cv2.transpose(pixels)
    return cv2.flip(pixels, _FLIPS[orientation]) if orientation in _FLIPS else pixels


def _stretch(image: Image.Image) -> Image.Image:
    """Scales deep grey to 8 bits. Pillow would clip it to 255 and leave a white picture."""
    deep = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0).clip(0)
    return Image.fromarray(cv2.convertScaleAbs(deep, alpha=255 / (float(deep.max()) or 1)))


def _flatten(image: Image.Image) -> Image.Image:
    """Lays light ink on black and dark ink on white, so that neither vanishes."""
    grey, alpha = np.asarray(image.convert("L")), np.asarray(image.getchannel("A"))
    ink = np.einsum("ij,ij", grey, alpha, dtype=np.int64)
    is_light = ink > LIGHT_INK * alpha.sum(dtype=np.int64)
    flat = Image.new("RGB", image.size, "black" if is_light else "white")
    flat.paste(image, mask=image)
    return flat
