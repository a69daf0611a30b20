"""A protocol that does not care how text is cut up, so that words and lines can be compared."""

import functools
from collections import defaultdict

import numpy as np
import shapely

from tfcrpn.evaluation.overlaps import find_overlaps, polygons
from tfcrpn.evaluation.score import Score, Scorer

FOUND = 0.7  # of a label, covered by detections
RIGHT = 0.4  # of a detection, covered by labels that count
DROPPED = 0.2  # of a detection, covered by ignored labels


def coverage(labels: np.ndarray, ignored: np.ndarray, detections: np.ndarray) -> Scorer:
    labels, detections = polygons(labels), polygons(detections)
    on_label, on_text, on_ignored = defaultdict(list), defaultdict(list), defaultdict(list)
    for label, detection, *_ in find_overlaps(labels, detections):
        if ignored[label]:
            on_ignored[detection].append(label)
        else:
            on_text[detection].append(label)
            on_label[label].append(detection)

    def detections_covered(by: dict[int, list[int]], share: float) -> np.ndarray:
        covered = (_covers(labels[by[i]], shape, share) for i, shape in enumerate(detections))
        return np.fromiter(covered, bool)

    right = detections_covered(on_text, RIGHT)
    counted = right | ~detections_covered(on_ignored, DROPPED)

    @functools.cache
    def is_found(label: int, *by: int) -> bool:
        return _covers(detections[list(by)], labels[label], FOUND)

    def score(kept: np.ndarray) -> Score:
        found = sum(is_found(i, *(d for d in near if kept[d])) for i, near in on_label.items())
        return Score(found, int((~ignored).sum()), int(right[kept].sum()), int(counted[kept].sum()))

    return score


def _covers(shapes: np.ndarray, target: shapely.Polygon, share: float) -> bool:
    if not len(shapes):
        return False
    return shapely.union_all(shapes).intersection(target).area / target.area >= share
