"""Rendering the pages of a PDF, through the optional pypdfium2."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

import numpy as np
from PIL import UnidentifiedImageError

from tfcrpn.images.decoding import import_extra, open_image, peek

DPI = 200
# Scanners often call each pixel a point, which makes a page more than a metre high.
MAX_PAGE_PIXELS = 36_000_000

_HEADER, _HEADER_REACH = b"%PDF-", 1024  # viewers accept this many bytes before it
_lock = threading.Lock()  # PDFium is not thread-safe, even between documents


def matches(stream: IO[bytes]) -> bool:
    if _HEADER not in peek(stream, _HEADER_REACH + len(_HEADER)):
        return False
    try:
        open_image(stream)  # a picture's metadata may hold the same bytes
    except UnidentifiedImageError:
        return True
    finally:
        stream.seek(0)
    return False


def page_sizes(stream: IO[bytes]) -> list[tuple[float, float]]:
    """Widths and heights in points, as shown."""
    with _document(stream) as document:
        return [document.get_page_size(index) for index in range(len(document))]


def count_pixels(points: tuple[float, float]) -> int:
    """About how many a page of this size is rendered with."""
    return min(round(math.prod(points) * (DPI / 72) ** 2), MAX_PAGE_PIXELS)


def has_text(stream: IO[bytes], index: int) -> bool:
    with _document(stream) as document:
        return bool(document[index].get_textpage().get_text_bounded().strip())


def page_matrix(stream: IO[bytes], index: int) -> np.ndarray:
    """(3, 2): takes (x, y, 1), in shares of the page as shown, to the page's own coordinates."""
    with _document(stream) as document:
        page = document[index]
        left, bottom, right, top = page.get_bbox()
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        origin, across, _, down = np.roll(corners, page.get_rotation() // 90, axis=0)
    return np.array([across - origin, down - origin, origin])


def render(stream: IO[bytes], index: int) -> np.ndarray:
    with _document(stream) as document:
        document.init_forms()  # or what was typed into a form is not drawn
        page = document[index]
        scale = min(DPI / 72, math.sqrt(MAX_PAGE_PIXELS / math.prod(page.get_size())))
        scale *= 1 - 1e-6  # sizes are rounded up, and one that is whole must not gain a pixel
        with closing(page.render(scale, rev_byteorder=True)) as bitmap:
            return bitmap.to_numpy().copy()


@contextmanager
def _document(stream: IO[bytes]) -> Iterator[Any]:
    with _lock, closing(import_extra("pypdfium2", "pdf").PdfDocument(stream)) as document:
        yield document
