"""A picture goes in, and `Detections` come out."""

import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, get_args

import numpy as np

from tfcrpn.base_detector import BaseDetector
from tfcrpn.config import Precision, Proposals
from tfcrpn.detections import Detections
from tfcrpn.errors import UsageError
from tfcrpn.images import Picture, read_image
from tfcrpn.model.storage import StoredModel, load_model
from tfcrpn.quick_start import cache

if TYPE_CHECKING:
    from tfcrpn.engines.keras_engine import Finder
    from tfcrpn.inference.pipeline import Stages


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

        self._model = model
        self._options = decoding.but(proposals=mode, scale=scale), self.threshold, precision
        entry = cache.entry_for(model, self._options) if cache.is_useful() else None
        session = cache.recall(entry) if entry else None
        self._find: Callable[[np.ndarray], Any] = session or self.finder.compiled
        if entry and not session:
            cache.remember(entry, self.finder.compiled)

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

    @functools.cached_property
    def finder(self) -> "Finder":
        """The Keras side, which a cached graph makes needless until it is asked for."""
        from tfcrpn.engines.keras_engine import Finder

        return Finder(self._model, *self._options)

    def _detect(self, picture: Picture) -> Detections:
        pixels = read_image(picture)
        quads, scores = map(np.asarray, self._find(pixels))
        return Detections(quads, scores, width=pixels.shape[1], height=pixels.shape[0])

    def stages(self, picture: Picture) -> "Stages":
        """The maps, proposals and boxes of one look at the whole picture, as NumPy arrays."""
        from tfcrpn.ops.tensors import as_numpy

        return as_numpy(self.finder.look(read_image(picture)))
