"""Scoring a model on the held-out tenth of its data, and choosing its thresholds there."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from tfcrpn import evaluation
from tfcrpn.config import Proposals
from tfcrpn.data.samples import Sample
from tfcrpn.data.sources import Source
from tfcrpn.inference.pipeline import Pipeline, Stages
from tfcrpn.model.network import TextNetwork
from tfcrpn.model.storage import Weights, as_stored
from tfcrpn.ops.runtime import compile_for_any_size
from tfcrpn.ops.tensors import as_numpy
from tfcrpn.training.recipe import Recipe

EXAMPLES = 3


class Report(NamedTuple):
    f: float  # of the recipe's own mode
    thresholds: dict[Proposals, float]
    figures: dict[str, float]
    examples: list[tuple[Sample, Stages]]


class Validator:
    """Each source is scored by itself and counts as much as it does in training."""

    def __init__(self, recipe: Recipe, sources: Sequence[Source], shares: Sequence[float]) -> None:
        self.mode, self.modes = recipe.decoding.proposals, recipe.architecture.modes
        self.sets, self.shares, self.line_sets = {}, [], set()
        for number, (source, share) in enumerate(zip(sources, shares, strict=True), 1):
            count = math.ceil(share * recipe.schedule.validation_pictures)
            samples = source.validation[:: math.ceil(len(source.validation) / count) or 1]
            if any(not sample.ignored.all() for sample in samples):
                self.sets[f"data{number}"] = list(samples)
                self.shares.append(share)
                if source.unit == "lines" and recipe.architecture.lines:
                    self.line_sets.add(f"data{number}")
        if self.sets:
            self.network = TextNetwork(recipe.architecture, folded=True)
            self.pipeline = Pipeline(self.network, recipe.decoding, self.modes)

    def __call__(self, weights: Weights) -> Report:
        # Rounded as they will be saved, so that the figures are those of the saved model.
        self.network.load_named_weights(
            {name: w.astype(np.float32) for name, w in as_stored(weights).items()}
        )
        run = compile_for_any_size(self.pipeline)
        results: dict[str, list[Stages]] = {name: [] for name in self.sets}
        examples = []
        for name, samples in self.sets.items():
            for index, sample in enumerate(tqdm(samples, "validating", leave=False, disable=None)):
                stages = as_numpy(run(sample.read()))
                if name in self.line_sets:
                    stages = stages._replace(detections=dict.fromkeys(self.modes, stages.lines))
                if index < EXAMPLES:
                    examples.append((sample, stages))
                results[name].append(
                    stages._replace(image=None, corner_maps=None, score_logits=None)
                )

        thresholds: dict[Proposals, float] = {}
        figures: dict[str, float] = {}
        for mode in self.modes:
            thresholds[mode], scores = self._best_threshold(results, mode)
            for (name, samples), score in zip(self.sets.items(), scores, strict=True):
                proposals = [stages.proposals[mode][0] for stages in results[name]]
                figures |= {
                    f"{name}/{mode}/precision": score.precision,
                    f"{name}/{mode}/recall": score.recall,
                    f"{name}/{mode}/f": score.f,
                    f"{name}/{mode}/proposal_recall": evaluation.proposal_recall(
                        samples, proposals
                    ),
                }
        f = np.average(
            [figures[f"{name}/{self.mode}/f"] for name in self.sets], weights=self.shares
        )
        return Report(float(f), thresholds, figures, examples)

    def _best_threshold(
        self, results: dict[str, list[Stages]], mode: Proposals
    ) -> tuple[float, list[evaluation.Score]]:
        candidates = np.arange(5, 100) / 100
        sweeps = []
        for name, samples in self.sets.items():
            quads, scores = zip(*(stages.detections[mode] for stages in results[name]), strict=True)
            sweeps.append(evaluation.sweep(samples, quads, scores, thresholds=candidates))
        f = np.average([[score.f for _, score in sweep] for sweep in sweeps], 0, self.shares)
        # Smoothed, since on a few hundred words the highest single point is partly luck.
        best = np.convolve(f, np.hanning(11), "same").argmax()
        return float(candidates[best]), [sweep[best][1] for sweep in sweeps]
