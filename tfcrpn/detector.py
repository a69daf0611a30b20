"""A picture goes in, and `Detections` come out."""

import abc
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Self, get_args, overload

import numpy as np
from PIL import Image

from tfcrpn._concurrency import map_ahead
from tfcrpn.config import Precision, Proposals
from tfcrpn.detections import Detections
from tfcrpn.errors import InputError, UsageError
from tfcrpn.images import Picture, read_image
from tfcrpn.model.storage import StoredModel, load_model
from tfcrpn.rendering import notebook
from tfcrpn.rendering.drawing import fill_quads

if TYPE_CHECKING:
    from tfcrpn.inference.pipeline import Stages


class BaseDetector(abc.ABC):
    """What a local detector and the client of a server have in common."""

    threads = 2  # one picture is decoded while another is in the network

    @abc.abstractmethod
    def _detect(self, picture: Picture) -> Detections:
        """The text in any order. Called from several threads, with whatever `read_image` takes."""

    def _regions(self, picture: Picture) -> np.ndarray:
        """Quads (K, 4, 2) over everything that may be text."""
        raise UsageError(f"{type(self).__name__} cannot redact")

    def __call__(self, picture: Picture) -> Detections:
        """Takes a path, encoded bytes, a uint8 RGB array or a PIL image. Raises `InputError`."""
        found = self._detect(picture)
        return replace(found.in_reading_order(), source=notebook.remember(picture))

    def redact(self, picture: Picture) -> np.ndarray:
        """The picture, as RGB, with everything that may be text filled in black.

        It searches at full resolution and at a low threshold, so it covers more than is detected.
        """
        pixels = read_image(picture)
        return fill_quads(pixels, self._regions(pixels))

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


class Detector(BaseDetector):
    """Finds text at any angle. One detector may be called from several threads.

    >>> detector = Detector.load("words")
    >>> detector("docs/sample.jpg").quads.shape[1:]
    (4, 2)
    """

    def __init__(
        self,
        model: StoredModel,
        *,
        proposals: Proposals | None = None,
        threshold: float | None = None,
        scale: float | None = None,
        precision: Precision | None = None,
    ) -> None:
        architecture, decoding = model.description.architecture, model.description.decoding
        self.proposals = mode = proposals or decoding.proposals
        if mode not in architecture.modes:
            raise UsageError(
                f"this model's proposals are {', '.join(architecture.modes)}, not {mode}"
            )
        self.threshold = decoding.thresholds.get(mode, 0.5) if threshold is None else threshold
        if precision not in (None, *get_args(Precision)):
            raise UsageError(f"precision is {' or '.join(get_args(Precision))}, not {precision}")

        from tfcrpn.engines.keras_engine import Finder

        decoding = decoding.but(proposals=mode, scale=scale)
        self.finder = Finder(model, decoding, self.threshold, precision)

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] = "words",
        *,
        proposals: Proposals | None = None,
        threshold: float | None = None,
        scale: float | None = None,
        precision: Precision | None = None,
    ) -> Self:
        """Opens a shipped model by name, or the folder of a training run.

        Args:
            proposals: "corner" (CRPN), "dense" (EAST) or "fused" (both). Default: the model's.
            threshold: The lowest score to report. Default: the one chosen on validation data.
            scale: Search the picture this many times larger than usual, to find smaller text.
            precision: Of the network. Default: "float32".
        """
        return cls(
            load_model(model),
            proposals=proposals,
            threshold=threshold,
            scale=scale,
            precision=precision,
        )

    def _detect(self, picture: Picture) -> Detections:
        pixels = read_image(picture)
        quads, scores = map(np.asarray, self.finder.compiled(pixels))
        return Detections(quads, scores, width=pixels.shape[1], height=pixels.shape[0])

    def stages(self, picture: Picture) -> "Stages":
        """The maps, proposals and boxes of one look at the whole picture, as NumPy arrays."""
        from tfcrpn.ops.tensors import as_numpy

        return as_numpy(self.finder.look(read_image(picture)))


def _owned(picture: Picture) -> Picture | InputError:
    """A video reader may refill one array for every frame, and an image be closed or reused."""
    try:
        if isinstance(picture, np.ndarray):
            return picture.copy()
        return read_image(picture) if isinstance(picture, Image.Image) else picture
    except InputError as error:
        return error
