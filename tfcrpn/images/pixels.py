"""From arrays and Pillow images of any kind to uint8 RGB."""

import struct

import numpy as np
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IMAGEWIDTH, X_RESOLUTION, Y_RESOLUTION, TiffImageFile
from PIL.TiffImagePlugin import PHOTOMETRIC_INTERPRETATION as PHOTOMETRIC

MAX_PIXELS = 500_000_000  # the largest phone photos have 200 million
LIGHT_INK = 160  # a transparent picture whose mean grey is above this is laid on black
# Pixels are made square between these: a fine fax, of 204 by 196 dpi, is near enough.
_PIXEL_ASPECTS = 1.1, 4.5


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


def from_image(image: Image.Image, apply_exif: bool, square: bool = True) -> np.ndarray:
    check_size(*square_size(image))
    image.load()  # turns a TIFF, and takes away its orientation
    plain = image
    if plain.mode.startswith(("I", "F")):
        plain = _to_8_bits(plain)
    if plain.has_transparency_data:
        plain = _flatten(plain if plain.mode == "RGBA" else plain.convert("RGBA"))
    if plain.mode != "RGB":
        plain = plain.convert("RGB")
    if square and (size := square_size(image)) != plain.size:
        plain = plain.resize(size, Image.Resampling.BILINEAR)
    pixels = np.asarray(plain)
    return np.ascontiguousarray(turned(pixels, image)) if apply_exif else pixels


def turned(pixels: np.ndarray, image: Image.Image) -> np.ndarray:
    """A view of the `pixels` of `image`, turned as its EXIF orientation says."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):  # viewers ignore damaged EXIF too
        return pixels
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::down, ::across]


def square_size(image: Image.Image) -> tuple[int, int]:
    """The size at which a viewer shows it: a fax's pixels are about twice as high as wide."""
    if not isinstance(image, TiffImageFile):  # viewers ignore the resolution of other formats
        return image.size
    tags = image.tag_v2
    across, down = float(tags.get(X_RESOLUTION, 0)), float(tags.get(Y_RESOLUTION, 0))
    if image.width != tags[IMAGEWIDTH]:  # turned by its orientation
        across, down = down, across
    finer, coarser = max(across, down), min(across, down)
    if not _PIXEL_ASPECTS[0] * coarser < finer < _PIXEL_ASPECTS[1] * coarser:
        return image.size
    return round(image.width * finer / across), round(image.height * finer / down)


def _to_8_bits(image: Image.Image) -> Image.Image:
    """Scales deep grey. Pillow would clip it to 255 and leave a white picture."""
    deep = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0).clip(0)
    deep *= 255 / (float(deep.max()) or 1)
    grey = np.rint(deep, out=deep).astype(np.uint8)
    # Pillow inverts WhiteIsZero only up to 8 bits.
    is_inverted = isinstance(image, TiffImageFile) and image.tag_v2.get(PHOTOMETRIC) == 0
    return Image.fromarray(~grey if is_inverted else grey)


def _flatten(image: Image.Image) -> Image.Image:
    """Lays light ink on black and dark ink on white, so that neither vanishes."""
    grey, alpha = np.asarray(image.convert("L")), np.asarray(image.getchannel("A"))
    ink = np.einsum("ij,ij", grey, alpha, dtype=np.int64)
    is_light = ink > LIGHT_INK * alpha.sum(dtype=np.int64)
    flat = Image.new("RGB", image.size, "black" if is_light else "white")
    flat.paste(image, mask=image)
    return flat
