"""A picture goes in, and `Detections` come out."""

import abc
import functools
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
from tfcrpn.engines import Arrays, Engine, Options
from tfcrpn.engines.devices import has_gpu
from tfcrpn.engines.litert import LiteRtEngine
from tfcrpn.engines.silence import start_keras
from tfcrpn.errors import InputError, UsageError
from tfcrpn.images import Picture, count_pixels, read_image
from tfcrpn.model.storage import StoredModel, load_model, locate
from tfcrpn.reading.direction import Direction
from tfcrpn.reading.recogniser import Recogniser, choose_recogniser
from tfcrpn.rendering import notebook
from tfcrpn.rendering.drawing import fill_quads

if TYPE_CHECKING:
    from tfcrpn.engines.keras_engine import KerasEngine
    from tfcrpn.inference.pipeline import Stages

MOST_SCALE = 4
PIXELS_IN_FLIGHT = 100_000_000  # over the pictures that are worked on at once


class BaseDetector(abc.ABC):
    """What a local detector and the client of a server have in common."""

    threads = 2  # one picture is decoded while another is in the network
    recogniser: Recogniser | None = None
    direction: Direction = "auto"

    def __init__(self, text: bool | Recogniser = False, direction: Direction = "auto") -> None:
        if direction not in get_args(Direction):
            raise UsageError(f"direction is {', '.join(get_args(Direction))}, not {direction}")
        self.recogniser, self.direction = choose_recogniser(text), direction

    @abc.abstractmethod
    def _detect(self, picture: Picture) -> Detections:
        """The text in any order. Called from several threads, with whatever `read_image` takes."""

    def _regions(self, picture: Picture) -> np.ndarray:
        """Quads (K, 4, 2) over everything that may be text."""
        raise UsageError(f"{type(self).__name__} cannot redact")

    def __call__(self, picture: Picture) -> Detections:
        """Takes a path, encoded bytes, a uint8 RGB array or a PIL image. Raises `InputError`."""
        if self.recogniser:
            pixels = read_image(picture)
            found = self._detect(pixels).read(pixels, self.recogniser, self.direction)
        else:
            found = self._detect(picture).in_reading_order(self.direction)
        return replace(found, source=notebook.remember(picture), detector=self)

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
        return map_ahead(detect, map(_owned, pictures), pool, self.threads + 1, memory_share)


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
        text: bool | Recogniser = False,
        direction: Direction = "auto",
        upright: bool = False,
        litert: LiteRtEngine | None = None,
    ) -> None:
        """`litert` holds the same model. Without it, or with options that it lacks, Keras runs."""
        super().__init__(text, direction)
        architecture, decoding = model.description.architecture, model.description.decoding
        self.proposals = mode = proposals or decoding.proposals
        if mode not in architecture.modes:
            raise UsageError(
                f"this model's proposals are {', '.join(architecture.modes)}, not {mode}"
            )
        if precision not in (None, *get_args(Precision)):
            raise UsageError(f"precision is {' or '.join(get_args(Precision))}, not {precision}")
        if scale is not None and not 0 < scale <= MOST_SCALE:
            raise UsageError(f"scale is above 0 and at most {MOST_SCALE}, not {scale}")
        if threshold is not None and not 0 <= threshold <= 1:
            raise UsageError(f"threshold is from 0 to 1, not {threshold}")

        description = model.description.but(decoding=decoding.but(proposals=mode, scale=scale))
        usual = Options.of(description.decoding)
        self.threshold = usual.threshold if threshold is None else threshold
        self.scale, self.upright = usual.scale, bool(upright)
        self._model, self._precision = model._replace(description=description), precision
        is_usual = mode == decoding.proposals and not precision
        self._litert = litert if is_usual and not has_gpu() else None
        self.threads = self.engine.concurrency + 1

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] = "words",
        *,
        proposals: Proposals | None = None,
        threshold: float | None = None,
        scale: float | None = None,
        precision: Precision | None = None,
        text: bool | Recogniser = False,
        direction: Direction = "auto",
        upright: bool = False,
    ) -> Self:
        """Opens a shipped model by name, or the folder of a training run.

        Args:
            proposals: "corner" (CRPN), "dense" (EAST) or "fused" (both). Default: the model's.
            threshold: The lowest score to report. Default: the one chosen on validation data.
            scale: Search the picture this many times larger than usual, to find smaller text.
            precision: Of the network. Giving one runs it on Keras in place of LiteRT.
            text: Also read each line: with PP-OCRv6, or with a function from crops to strings.
            direction: "ltr" or "rtl". "auto" follows the text if it is read, and else is "ltr".
            upright: Never take text to be upside down or on its side.
        """
        return cls(
            load_model(model),
            proposals=proposals,
            threshold=threshold,
            scale=scale,
            precision=precision,
            text=text,
            direction=direction,
            upright=upright,
            litert=LiteRtEngine.beside(locate(model)),
        )

    @property
    def engine(self) -> Engine:
        """What runs the model. Its `name` says which it is."""
        return self._litert or self.keras_engine

    @functools.cached_property
    def keras_engine(self) -> "KerasEngine":
        start_keras()
        from tfcrpn.engines.keras_engine import KerasEngine

        return KerasEngine(self._model, self._precision or "float32")

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "keras_engine"}

    def _detect(self, picture: Picture) -> Detections:
        pixels = read_image(picture)
        height, width, _ = pixels.shape
        found = self._find(pixels)
        words = Detections(found["quads"], found["scores"], width, height)
        lines = Detections(found["line_quads"], found["line_scores"], width, height)
        # One LiteRT file serves both units.
        is_lines = self._model.description.decoding.unit == "lines"
        return lines if is_lines else words.with_lines(lines, found["line"])

    def _regions(self, picture: Picture) -> np.ndarray:
        return self._find(read_image(picture), redact=True)["regions"]

    def _find(self, pixels: np.ndarray, redact: bool = False) -> Arrays:
        return self.engine(pixels, Options(self.threshold, self.scale, redact, self.upright))

    def stages(self, picture: Picture) -> "Stages":
        """The maps, proposals and boxes of one forward pass over the picture, as NumPy arrays."""
        return self.keras_engine.stages(read_image(picture))


def memory_share(picture: Picture | InputError) -> float:
    return 0 if isinstance(picture, InputError) else count_pixels(picture) / PIXELS_IN_FLIGHT


def _owned(picture: Picture) -> Picture | InputError:
    """A video reader may refill one array for every frame, and an image be closed or reused."""
    try:
        if isinstance(picture, np.ndarray):
            return picture.copy()
        return read_image(picture) if isinstance(picture, Image.Image) else picture
    except InputError as error:
        return error
