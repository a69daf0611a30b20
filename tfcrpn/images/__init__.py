"""Reading pictures as RGB arrays, the way a viewer shows them."""

import io
import math
import os
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, UnidentifiedImageError

from tfcrpn.errors import InputError
from tfcrpn.images import pdf
from tfcrpn.images.decoding import decode, is_tiff, open_image, page_frames
from tfcrpn.images.pixels import LIGHT_INK, MAX_PIXELS, from_array, from_image, square_size

__all__ = ["LIGHT_INK", "MAX_PIXELS", "Page", "Picture", "find_images", "pages", "read_image"]

File = str | os.PathLike[str] | bytes  # a path, or what the file holds

SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
)
EXTRA_SUFFIXES = frozenset({".heic", ".heif", ".hif", ".pdf"})  # read through optional packages


@dataclass(frozen=True)
class Page:
    """A page of a PDF or TIFF, which is decoded only when it is read."""

    file: File = field(repr=False)
    number: int  # from 1
    frame: int = field(repr=False)  # from 0, counting a TIFF's thumbnails too
    points: tuple[float, float] | None = field(default=None, repr=False)  # its size, if in a PDF


Picture = File | Page | np.ndarray | Image.Image


def find_images(folder: Path, suffixes: Set[str] = SUFFIXES) -> list[Path]:
    """Every picture below `folder`, in name order, less what is hidden or in a linked folder.

    Broken links and folders that cannot be listed are included, so that reading reports them.
    """
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=lambda e: found.append(Path(e.filename))):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            if path.suffix.lower() in suffixes and not is_stream(path):
                found.append(path)
    return sorted(found)


def is_stream(path: Path) -> bool:
    """True of a pipe, socket or device, which may block, and can be read only once."""
    return os.path.exists(path) and not (path.is_file() or path.is_dir())  # noqa: PTH110


def page_name(stem: str, number: int) -> str:
    return f"{stem}-p{number:04}"


def pages(file: File) -> list[Picture]:
    """A `Page` for each page of a PDF or multi-page TIFF. Any other file is its own only page."""
    with open_file(file) as stream:
        if pdf.matches(stream):
            sizes = enumerate(pdf.page_sizes(stream))
            return [Page(file, frame + 1, frame, points) for frame, points in sizes]
        if is_tiff(stream) and len(frames := page_frames(open_image(stream))) > 1:
            return [Page(file, number, frame) for number, frame in enumerate(frames, start=1)]
    return [file]


def read_image(picture: Picture, *, apply_exif: bool = True, square: bool = True) -> np.ndarray:
    """Returns uint8 (height, width, 3) RGB, or raises `InputError` with the cause.

    An array that is so already is not copied. With `square`, a fax is stretched to square pixels.
    """
    with _blame(picture):
        if isinstance(picture, np.ndarray):
            return from_array(picture)
        if isinstance(picture, Image.Image):
            return from_image(picture, apply_exif, square)
    page = picture if isinstance(picture, Page) else None
    with open_file(picture) as stream:
        if pdf.matches(stream):
            frame = page.frame if page else _only(range(len(pdf.page_sizes(stream))))
            return pdf.render(stream, frame)
        image = open_image(stream)
        frame = page.frame if page else _only(page_frames(image))
        return decode(image, frame, apply_exif, square)


def count_pixels(picture: Picture) -> int:
    """About how many `read_image` would give, from the header alone. 0 if it would fail."""
    if isinstance(picture, np.ndarray):
        return math.prod(picture.shape[:2])
    if isinstance(picture, Page) and picture.points:
        return pdf.count_pixels(picture.points)
    if isinstance(picture, Image.Image):
        return math.prod(square_size(picture))
    if isinstance(picture, str | os.PathLike) and is_stream(Path(picture)):
        return MAX_PIXELS  # unknown, as it can be read only once
    with suppress(InputError), open_file(picture) as stream:
        if pdf.matches(stream):
            return pdf.count_pixels(pdf.page_sizes(stream)[0])
        return math.prod(square_size(_open_frame(stream, picture)))
    return 0


def resolution(picture: File | Page) -> float | None:
    """The dots per inch that a picture file states, if any."""
    with open_file(picture) as stream:
        return max(map(float, _open_frame(stream, picture).info.get("dpi", ())), default=None)


def _open_frame(stream: IO[bytes], picture: File | Page) -> Image.Image:
    image = open_image(stream)
    if isinstance(picture, Page):
        image.seek(picture.frame)
    return image


def _only(frames: range | list[int]) -> int:
    if len(frames) > 1:
        raise ValueError(f"has {len(frames)} pages; give each of tfcrpn.pages(file) in turn")
    return frames[0]


@contextmanager
def open_file(picture: File | Page) -> Iterator[IO[bytes]]:
    """A seekable stream. Any error while it is open becomes an `InputError` that names it."""
    with _blame(picture), _open(picture.file if isinstance(picture, Page) else picture) as stream:
        yield stream


@contextmanager
def _open(file: File) -> Iterator[IO[bytes]]:
    if not isinstance(file, bytes | str | os.PathLike):
        raise TypeError(
            f"expected a path, bytes, a NumPy array or a PIL image, got {type(file).__name__}"
        )
    with io.BytesIO(file) if isinstance(file, bytes) else Path(file).open("rb") as stream:
        yield stream if stream.seekable() else io.BytesIO(stream.read())


@contextmanager
def _blame(picture: Picture) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise InputError(f"{_name(picture)}: not an image, or in an unknown format") from None
    except Exception as error:  # decoders answer a damaged file with errors of every kind
        cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        raise InputError(f"{_name(picture)}: {cause}") from error


def _name(picture: Picture) -> str:
    if isinstance(picture, Page):
        return f"{_name(picture.file)}, page {picture.number}"
    return os.fspath(picture) if isinstance(picture, str | os.PathLike) else "image"
