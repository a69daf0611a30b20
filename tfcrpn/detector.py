"""A picture goes in, and `Detections` come out."""

import os
from typing import Self

from keras import KerasTensor

from tfcrpn.base_detector import BaseDetector
from tfcrpn.config import Precision, Proposals
from tfcrpn.detections import Detections
from tfcrpn.errors import UsageError
from tfcrpn.images import Picture, read_image
from tfcrpn.model.network import TextNetwork
from tfcrpn.model.pipeline import Pipeline, Stages
from tfcrpn.model.search import search
from tfcrpn.ops.runtime import compile_for_any_size, dtype_policy, fastest_precision
from tfcrpn.ops.tensors import ScoredQuads, as_numpy
from tfcrpn.storage import SavedModel, load_model


class Detector(BaseDetector):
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
        precision: Precision | None = None,
    ) -> None:
        architecture, decoding = model.description.architecture, model.description.decoding
        self.proposals = mode = proposals or decoding.proposals
        if mode not in architecture.modes:
            raise UsageError(
                f"this model's proposals are {', '.join(architecture.modes)}, not {mode}"
            )
        self.threshold = decoding.thresholds.get(mode, 0.5) if threshold is None else threshold
        self.precision = precision or fastest_precision()

        with dtype_policy(self.precision):
            self.network = network = TextNetwork(architecture, folded=True)
        network.load_named_weights(model.weights)
        self._pipeline = Pipeline(network, decoding.but(scale=scale), (mode,), self.threshold)
        self.traced = compile_for_any_size(self.find)
        self._look = compile_for_any_size(self._pipeline)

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
            precision: Of the network. Default: "bfloat16" where it is faster, else "float32".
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
        quads, scores = as_numpy(self.traced(pixels))
        return Detections(quads, scores, width=pixels.shape[1], height=pixels.shape[0])

    def find(self, pixels: KerasTensor) -> ScoredQuads:
        """The whole search on tensors, as exports trace it: uint8 (height, width, 3) to N quads."""
        return search(self._pipeline, pixels)

    def stages(self, picture: Picture) -> Stages:
        """The maps, proposals and boxes of one look at the whole picture, as NumPy arrays."""
        return as_numpy(self._look(read_image(picture)))
