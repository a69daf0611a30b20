"""Protocols that pair labels and detections one to one, by intersection over union."""

import numpy as np

from tfcrpn.evaluation.overlaps import (
    Overlap,
    find_overlaps,
    outside_ignored,
    polygons,
    upright_boxes,
)
from tfcrpn.evaluation.score import Score, Scorer

MIN_IOU = 0.5


def icdar15(labels: np.ndarray, ignored: np.ndarray, detections: np.ndarray) -> Scorer:
    overlaps = find_overlaps(polygons(labels), polygons(detections))
    counted = outside_ignored(overlaps, ignored, len(detections), share=0.5)
    candidates = [o for o in overlaps if o.iou > MIN_IOU and not ignored[o.label]]

    def score(kept: np.ndarray) -> Score:
        kept = kept & counted
        matches = len(_pair_off(candidates, kept))
        return Score(matches, int((~ignored).sum()), matches, int(kept.sum()))

    return score


def coco_text(labels: np.ndarray, ignored: np.ndarray, detections: np.ndarray) -> Scorer:
    overlaps = find_overlaps(upright_boxes(labels), upright_boxes(detections))
    # Ignored labels choose last, so that they never take a detection from a label that counts.
    candidates = sorted(
        (o for o in overlaps if o.iou >= MIN_IOU),
        key=lambda o: (ignored[o.label], o.label, -o.iou),
    )

    def score(kept: np.ndarray) -> Score:
        matched = _pair_off(candidates, kept)
        dropped = int(ignored[matched].sum())
        matches = len(matched) - dropped
        return Score(matches, int((~ignored).sum()), matches, int(kept.sum()) - dropped)

    return score


def _pair_off(candidates: list[Overlap], kept: np.ndarray) -> list[int]:
    """Takes each candidate whose label and detection are still free, and returns the labels."""
    matched: set[int] = set()
    free = kept.tolist()
    for label, detection, *_ in candidates:
        if free[detection] and label not in matched:
            matched.add(label)
            free[detection] = False
    return list(matched)
