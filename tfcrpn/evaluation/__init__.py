"""Scoring detections against labels. Predictions are (N, 4, 2) quads, one array for each sample."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tfcrpn.data.samples import Sample
from tfcrpn.evaluation import coverage, iou, wolf_jolion
from tfcrpn.evaluation.overlaps import find_overlaps, polygons
from tfcrpn.evaluation.score import Protocol, Score

__all__ = ["PROTOCOLS", "Score", "evaluate", "proposal_recall", "score_each", "sweep"]

PROTOCOLS: dict[str, Protocol] = {
    "icdar15": iou.icdar15,
    "icdar13": wolf_jolion.icdar13,
    "deteval": wolf_jolion.deteval,
    "td500": iou.icdar15,  # its reader marks difficult lines as ignored
    "coco-text": iou.coco_text,
    "coverage": coverage.coverage,
}
THRESHOLDS = np.arange(100) / 100


def score_each(
    samples: Iterable[Sample], predictions: Iterable[np.ndarray], protocol: str = "icdar15"
) -> Iterator[Score]:
    for sample, quads in _paired(samples, predictions):
        yield PROTOCOLS[protocol](sample.quads, sample.ignored, quads)(np.ones(len(quads), bool))


def evaluate(
    samples: Iterable[Sample], predictions: Iterable[np.ndarray], protocol: str = "icdar15"
) -> Score:
    return sum(score_each(samples, predictions, protocol), Score())


def sweep(
    samples: Iterable[Sample],
    quads_per_image: Iterable[np.ndarray],
    scores_per_image: Iterable[np.ndarray],
    protocol: str = "icdar15",
    thresholds: Sequence[float] | np.ndarray = THRESHOLDS,
) -> list[tuple[float, Score]]:
    """For each threshold, the score of the detections whose confidence is that or more."""
    totals = [Score()] * len(thresholds)
    pairs = _paired(samples, quads_per_image)
    for (sample, quads), confidences in zip(pairs, scores_per_image, strict=True):
        scorer = PROTOCOLS[protocol](sample.quads, sample.ignored, quads)
        masks = np.asarray(confidences, np.float32) >= np.asarray(thresholds, np.float32)[:, None]
        # Thresholds that keep as many detections keep the same ones.
        _, first, which = np.unique(masks.sum(axis=1), return_index=True, return_inverse=True)
        scores = [scorer(mask) for mask in masks[first]]
        totals = [total + scores[i] for total, i in zip(totals, which, strict=True)]
    return list(zip(map(float, thresholds), totals, strict=True))


def proposal_recall(samples: Iterable[Sample], predictions: Iterable[np.ndarray]) -> float:
    """The share of the labels that some proposal overlaps at an IoU above 0.5."""
    total = Score()
    for sample, quads in _paired(samples, predictions):
        labels = sample.quads[~sample.ignored]
        overlaps = find_overlaps(polygons(labels), polygons(quads))
        total += Score(len({o.label for o in overlaps if o.iou > iou.MIN_IOU}), len(labels))
    return total.recall


def _paired(
    samples: Iterable[Sample], predictions: Iterable[np.ndarray]
) -> Iterator[tuple[Sample, np.ndarray]]:
    for sample, quads in zip(samples, predictions, strict=True):
        quads = np.reshape(quads, (-1, 4, 2))
        # An untrained model may propose anything; such a quad is wrong, not an error.
        finite = np.isfinite(quads).all(axis=(1, 2), keepdims=True)
        yield sample, np.where(finite, quads, 0)
