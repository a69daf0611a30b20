"""What a local detector and the client of a server have in common."""

import abc
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Literal, overload

import numpy as np
from PIL import Image

from tfcrpn._concurrency import map_ahead
from tfcrpn.detections import Detections
from tfcrpn.errors import InputError
from tfcrpn.images import Picture, read_image
from tfcrpn.reading.order import reading_order
from tfcrpn.rendering import notebook


class BaseDetector(abc.ABC):
    threads = 2  # one picture is decoded while another is in the network

    @abc.abstractmethod
    def _detect(self, picture: Picture) -> Detections:
        """The text in any order. Called from several threads, with whatever `read_image` takes."""

    def __call__(self, picture: Picture) -> Detections:
        """Takes a path, encoded bytes, a uint8 RGB array or a PIL image. Raises `InputError`."""
        found = self._detect(picture)
        return replace(found[reading_order(found.quads)], source=notebook.remember(picture))

    @overload
    def map(self, pictures: Iterable[Picture]) -> Iterator[Detections]: ...

    @overload
    def map(
        self, pictures: Iterable[Picture], *, errors: Literal["return"]
    ) -> Iterator[Detections | InputError]: ...

    def map(
        self, pictures: Iterable[Picture], *, errors: Literal["raise", "return"] = "raise"
    ) -> Iterator[Detections | InputError]:
        """Detects lazily and in order, working on the next pictures meanwhile.

        With `errors="return"`, an unreadable picture yields its error and the rest go on.
        """
        if isinstance(pictures, str | bytes | os.PathLike):
            raise TypeError("map takes several pictures; call the detector itself for one")

        def detect(picture: Picture | InputError) -> Detections | InputError:
            try:
                if isinstance(picture, InputError):
                    raise picture
                return self(picture)
            except InputError as error:
                if errors == "raise":
                    raise
                return InputError(*error.args)  # without the traceback, which holds the pixels

        pool = ThreadPoolExecutor(self.threads)
        return map_ahead(detect, map(_owned, pictures), pool, ahead=self.threads + 1)


def _owned(picture: Picture) -> Picture | InputError:
    """A video reader may refill one array for every frame, and an image be closed or reused."""
    try:
        if isinstance(picture, np.ndarray):
            return picture.copy()
        return read_image(picture) if isinstance(picture, Image.Image) else picture
    except InputError as error:
        return error
