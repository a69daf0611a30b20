"""Scoring a model on held-out pictures as `Detector` would run it, and choosing its thresholds."""

import copy
import logging
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from keras import ops
from msgspec.structs import replace
from tqdm import tqdm

from tfcrpn import evaluation
from tfcrpn.config import Proposals, Unit
from tfcrpn.data.samples import Sample
from tfcrpn.data.sources import Source
from tfcrpn.engines import Arrays
from tfcrpn.errors import InputError
from tfcrpn.evaluation import Score
from tfcrpn.inference.boxes import Boxes
from tfcrpn.inference.pipeline import Pipeline, Stages
from tfcrpn.inference.scales import find_text
from tfcrpn.model.network import TextNetwork
from tfcrpn.model.storage import Weights, as_stored
from tfcrpn.ops.runtime import ON_TENSORFLOW, compile_for_any_size
from tfcrpn.ops.tensors import as_numpy
from tfcrpn.training.recipe import Recipe

log = logging.getLogger(__name__)

THRESHOLDS = np.arange(5, 100) / 100

Finder = Callable[[np.ndarray, float], Arrays]  # the fields of a picture's `Text`, at a threshold


class ValidationSet(NamedTuple):
    name: str
    samples: list[Sample]
    unit: Unit
    share: float


class Report(NamedTuple):
    f: float
    threshold: float
    scores: dict[str, Score]  # of each set
    found: dict[str, list[Boxes]]  # in each of its pictures


def make_validator(
    recipe: Recipe, sources: Sequence[Source], shares: Sequence[float]
) -> "Validator | None":
    """None if there is nothing to validate on."""
    sets = _validation_sets(sources, shares, recipe.schedule.validation_pictures)
    if ON_TENSORFLOW:
        return Validator(recipe, sets) if sets else None
    log.warning("On JAX, validation is one forward pass, and does not score the line head")
    sets = [each for each in sets if each.unit == "words" or not recipe.architecture.lines]
    return OnePassValidator(recipe, sets) if sets else None


def _validation_sets(
    sources: Sequence[Source], shares: Sequence[float], most: int
) -> list[ValidationSet]:
    """About `most` readable pictures in all, from each source by its share."""
    sets = []
    for number, (source, share) in enumerate(zip(sources, shares, strict=True), 1):
        step = math.ceil(len(source.validation) / math.ceil(share * most)) or 1
        samples = [sample for sample in source.validation[::step] if _is_readable(sample)]
        if any(not sample.ignored.all() for sample in samples):
            sets.append(ValidationSet(f"data{number}", samples, source.unit, share))
    return sets


def _is_readable(sample: Sample) -> bool:
    try:
        sample.read()
    except InputError as error:
        log.warning("Skipping %s", error)
        return False
    return True


def choose_threshold(f: np.ndarray, labels: int, usual: float) -> float:
    """The threshold nearest to `usual` whose F, given at `THRESHOLDS`, is as good as any.

    On a few hundred labels the highest single point is partly luck. So the curve is smoothed,
    and a difference of one label counts for nothing.
    """
    window = np.hanning(11)
    smooth = np.convolve(np.pad(f, 5, "edge"), window / window.sum(), "valid")
    best = THRESHOLDS[smooth >= smooth.max() - 0.5 / labels]
    return float(best[abs(best - usual).argmin()])


class Validator:
    """Each set is scored by itself, and counts by its share."""

    def __init__(self, recipe: Recipe, sets: Sequence[ValidationSet]) -> None:
        self.decoding, self.sets = recipe.decoding, sets
        # No score depends on the corner that a quad starts at.
        self.network = TextNetwork(replace(recipe.architecture, letters=None), folded=True)
        self.pipelines = {
            mode: Pipeline(self.network, self.decoding.but(proposals=mode))
            for mode in recipe.architecture.modes
        }

    def load(self, weights: Weights) -> None:
        layers = tuple(f"{layer.name}/" for layer in self.network.layers)
        # Rounded as they will be saved, so that the figures are those of the saved model.
        stored = as_stored(weights).items()
        self.network.load_named_weights(
            {name: w.astype(np.float32) for name, w in stored if name.startswith(layers)}
        )

    def __call__(self, mode: Proposals, threshold: float | None = None) -> Report:
        """Scores the loaded weights at a threshold, by default the best."""
        find = self._finder(mode)
        if threshold is None:
            threshold = self._best_threshold(find, mode)
        # The threshold also steers the passes and how lines fill gaps, so it is no mere filter.
        found = self._search(lambda pixels: find(pixels, threshold))
        scores = self._scores(found)
        return Report(float(self._mean([x.f for x in scores.values()])), threshold, scores, found)

    def best_threshold(self, mode: Proposals) -> float:
        return self._best_threshold(self._finder(mode), mode)

    def f_of(self, find: Callable[[np.ndarray], Arrays]) -> float:
        """The validation F of another engine."""
        return float(self._mean([x.f for x in self._scores(self._search(find)).values()]))

    def stages(self) -> Callable[[Sample], Stages]:
        """One forward pass with the loaded weights, to show what leads to their boxes."""
        run = compile_for_any_size(self.pipelines[self.decoding.proposals])
        return lambda sample: as_numpy(run(sample.read()))

    def _finder(self, mode: Proposals) -> Finder:
        # New weights need a new trace, so only the forward pass gets one and the rest runs eagerly.
        pipeline = copy.copy(self.pipelines[mode])
        vars(pipeline)["find"] = compile_for_any_size(pipeline.find, "float32")

        def find(pixels: np.ndarray, threshold: float) -> Arrays:
            inputs = map(ops.convert_to_tensor, (pixels, np.float32(threshold), np.float32(1)))
            return as_numpy(find_text(pipeline, *inputs))._asdict()

        return find

    def _search(self, find: Callable[[np.ndarray], Arrays]) -> dict[str, list[Boxes]]:
        found = {}
        for name, samples, unit, _ in self.sets:
            prefix = "line_" if unit == "lines" else ""
            bar = tqdm(samples, "validating", leave=False, disable=None)
            texts = (find(sample.read()) for sample in bar)
            found[name] = [Boxes(x[f"{prefix}quads"], x[f"{prefix}scores"]) for x in texts]
        return found

    def _scores(self, found: dict[str, list[Boxes]]) -> dict[str, Score]:
        return {
            name: evaluation.evaluate(samples, [boxes.quads for boxes in found[name]])
            for name, samples, *_ in self.sets
        }

    def _best_threshold(self, find: Finder, mode: Proposals) -> float:
        found = self._search(lambda pixels: find(pixels, THRESHOLDS[0]))
        curves, labels = [], 0
        for name, samples, *_ in self.sets:
            quads, scores = zip(*found[name], strict=True)
            sweep = evaluation.sweep(samples, quads, scores, thresholds=THRESHOLDS)
            curves.append([score.f for _, score in sweep])
            labels += sum(int((~sample.ignored).sum()) for sample in samples)
        return choose_threshold(self._mean(curves), labels, self.decoding.thresholds.get(mode, 0.5))

    def _mean(self, rows: Sequence) -> np.ndarray:
        return np.average(rows, axis=0, weights=[each.share for each in self.sets])


class OnePassValidator(Validator):
    """Keeps every shape fixed, for JAX, which compiles each operation anew for each shape.

    The shapes of connected components depend on the data, so cells are merged by NMS instead.
    """

    def __init__(self, recipe: Recipe, sets: Sequence[ValidationSet]) -> None:
        architecture, decoding = replace(recipe.architecture, lines=None), recipe.decoding
        if decoding.dense.merge == "components":
            decoding = decoding.but(dense=decoding.dense.but(merge="parallel"))
        super().__init__(recipe.but(architecture=architecture, decoding=decoding), sets)

    def _finder(self, mode: Proposals) -> Finder:
        def find(pixels: np.ndarray, threshold: float) -> Arrays:
            quads, scores = as_numpy(self.pipelines[mode](pixels).detections[mode])
            quads, scores = quads[scores >= threshold], scores[scores >= threshold]
            return {"quads": quads, "scores": scores, "line_quads": quads, "line_scores": scores}

        return find
