"""A picture goes in, and `Detections` come out."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, Self, overload

import numpy as np
from keras import KerasTensor
from PIL import Image

from tfcrpn.concurrency import map_ahead
from tfcrpn.config import Proposals
from tfcrpn.detections import Detections
from tfcrpn.errors import InputError, UsageError
from tfcrpn.images import Picture, read_image
from tfcrpn.model.network import TextNetwork
from tfcrpn.model.pipeline import Pipeline
from tfcrpn.ops.runtime import compile_for_any_size
from tfcrpn.ops.tensors import ScoredQuads
from tfcrpn.storage import SavedModel, load_model

THREADS = 2  # one picture is decoded while another is in the network


class Detector:
    """Finds text at any angle. One detector may be called from several threads.

    >>> detector = Detector.load("words")
    >>> detector("docs/sample.jpg").quads.shape[1:]
    (4, 2)
    """

    def __init__(
        self,
        model: SavedModel,
        *,
        proposals: Proposals | None = None,
        threshold: float | None = None,
        scale: float | None = None,
    ) -> None:
        architecture, decoding = model.description.architecture, model.description.decoding
        self.proposals = mode = proposals or decoding.proposals
        if mode not in architecture.modes:
            raise UsageError(
                f"this model's proposals are {', '.join(architecture.modes)}, not {mode}"
            )
        self.threshold = decoding.thresholds.get(mode, 0.5) if threshold is None else threshold

        network = TextNetwork(architecture, folded=True)
        network.load_named_weights(model.weights)
        pipeline = Pipeline(network, decoding.but(scale=scale), (mode,))

        def detect(pixels: KerasTensor) -> ScoredQuads:
            return pipeline(pixels).detections[mode]

        self._detect = compile_for_any_size(detect)

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] = "words",
        *,
        proposals: Proposals | None = None,
        threshold: float | None = None,
        scale: float | None = None,
    ) -> Self:
        """Opens a shipped model by name, or the folder of a training run.

        Args:
            proposals: "corner" (CRPN), "dense" (EAST) or "fused" (both). Default: the model's.
            threshold: The lowest score to report. Default: the one chosen on validation data.
            scale: Search the picture this many times larger than usual, to find smaller text.
        """
        return cls(load_model(model), proposals=proposals, threshold=threshold, scale=scale)

    def __call__(self, picture: Picture) -> Detections:
        """Takes a path, encoded bytes, a uint8 RGB array or a PIL image. Raises `InputError`."""
        pixels = read_image(picture)
        quads, scores = map(np.asarray, self._detect(pixels))
        found = Detections(quads, scores, width=pixels.shape[1], height=pixels.shape[0])
        return found[(scores > 0) & (scores >= self.threshold)]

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

        def detect(picture: Picture) -> Detections | InputError:
            try:
                return self(picture)
            except InputError as error:
                if errors == "raise":
                    raise
                return error

        # A video reader may refill one array for every frame.
        owned = (p.copy() if isinstance(p, np.ndarray | Image.Image) else p for p in pictures)
        return map_ahead(detect, owned, ThreadPoolExecutor(THREADS), ahead=THREADS + 1)
