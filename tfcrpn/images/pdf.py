"""Rendering the pages of a PDF, through the optional pypdfium2."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

import numpy as np

from tfcrpn.images.decoding import import_extra, peek

DPI = 200
# Scanners often call each pixel a point, which makes a page more than a metre high.
MAX_PAGE_PIXELS = 36_000_000

_lock = threading.Lock()  # PDFium is not thread-safe, even between documents


def matches(stream: IO[bytes]) -> bool:
    return peek(stream).lstrip(b"\xef\xbb\xbf \r\n").startswith(b"%PDF-")


def count_pages(stream: IO[bytes]) -> int:
    with _document(stream) as document:
        return len(document)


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
