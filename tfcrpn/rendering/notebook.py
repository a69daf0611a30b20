"""Showing detections on their picture, without each result keeping a picture in memory."""

import collections
import contextlib
import io
import math
import os
import weakref
from pathlib import Path

import numpy as np
from PIL import Image

from tfcrpn.errors import InputError
from tfcrpn.images import Page, Picture, count_pixels, is_stream, read_image
from tfcrpn.rendering.drawing import draw_quads, scaled

SHOWN_PIXELS = 1_000_000
KEPT_PIXELS = 16_000_000  # a larger array or image shows only while the caller holds it

_recent: collections.deque[tuple[object, Picture | weakref.ref]] = collections.deque(maxlen=4)


def remember(picture: Picture) -> object:
    """A small handle on the picture: its path, or a ticket that lasts for a few more pictures."""
    if isinstance(picture, str | os.PathLike):
        return os.fspath(picture)
    if isinstance(picture, Page) and not isinstance(picture.file, bytes):
        return picture
    is_large = isinstance(picture, np.ndarray | Image.Image) and count_pixels(picture) > KEPT_PIXELS
    _recent.append((ticket := object(), weakref.ref(picture) if is_large else picture))
    return ticket


def preview(handle: object, quads: np.ndarray, width: int, height: int) -> bytes:
    """A PNG of the quads on their picture, or on a blank sheet if that is gone."""
    pixels = _recall(handle)
    if pixels is None or pixels.shape[:2] != (height, width):
        pixels = np.full((height, width, 3), 255, np.uint8)
    scale = min(math.sqrt(SHOWN_PIXELS / (width * height)), 1)
    drawn = draw_quads(scaled(pixels, scale), quads * scale)
    Image.fromarray(drawn).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _recall(handle: object) -> np.ndarray | None:
    with contextlib.suppress(InputError):
        if isinstance(handle, Page) or (isinstance(handle, str) and not is_stream(Path(handle))):
            return read_image(handle)
        kept = dict(_recent.copy()).get(handle)
        if (picture := kept() if isinstance(kept, weakref.ref) else kept) is not None:
            return read_image(picture)
    return None
