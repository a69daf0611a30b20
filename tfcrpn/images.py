"""Reading pictures as RGB arrays, the way a viewer shows them."""

import io
import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from tfcrpn.errors import InputError

Picture = str | os.PathLike[str] | bytes | np.ndarray | Image.Image

MAX_PIXELS = 500_000_000  # the largest phone photos have 200 million
LIGHT_INK = 160  # a transparent picture whose mean grey is above this is laid on black

SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
)


def find_images(folder: Path) -> list[Path]:
    """Every picture below `folder`, in name order. Hidden files are left out."""
    return sorted(
        path
        for path in folder.rglob("[!.]*")
        if path.suffix.lower() in SUFFIXES and not path.is_dir()
    )


def read_image(picture: Picture, *, apply_exif: bool = True) -> np.ndarray:
    """Returns uint8 (height, width, 3) RGB, or raises `InputError` with the cause."""
    if isinstance(picture, np.ndarray):
        picture = _from_array(picture)
    name = os.fspath(picture) if isinstance(picture, str | os.PathLike) else "image"
    try:
        if isinstance(picture, Image.Image):
            return _pixels(ImageOps.exif_transpose(picture) if apply_exif else picture)
        with Image.open(io.BytesIO(picture) if isinstance(picture, bytes) else picture) as image:
            if apply_exif:
                ImageOps.exif_transpose(image, in_place=True)
            return _pixels(image)
    except UnidentifiedImageError:
        raise InputError(f"{name}: not an image, or in an unknown format") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{name}: {getattr(error, 'strerror', None) or error}") from None


def _from_array(array: np.ndarray) -> Image.Image:
    has_channels = array.ndim == 3 and array.shape[2] in (1, 3, 4)
    if array.dtype != np.uint8 or not (array.ndim == 2 or has_channels) or not array.size:
        raise InputError(
            "expected a uint8 array of (height, width) or (height, width, 1, 3 or 4), "
            f"got {array.dtype} {array.shape}"
        )
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _pixels(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip these to 255 and leave a white picture.
        deep = np.asarray(image, np.float32)
        image = Image.fromarray((deep.clip(0) * (255 / (deep.max() or 1))).round().astype(np.uint8))
    if image.has_transparency_data:
        image = _flatten(image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _flatten(image: Image.Image) -> Image.Image:
    """Lays light ink on black and dark ink on white, so that neither vanishes."""
    grey, alpha = np.moveaxis(np.asarray(image.convert("LA"), np.float32), -1, 0)
    is_light = (grey * alpha).sum() > LIGHT_INK * alpha.sum()
    return Image.alpha_composite(
        Image.new("RGBA", image.size, "black" if is_light else "white"), image
    )
