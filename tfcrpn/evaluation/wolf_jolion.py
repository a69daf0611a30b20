"""Wolf and Jolion's protocol, which also credits split and merged words, in its two dialects."""

from collections import Counter, defaultdict

import numpy as np

from tfcrpn.evaluation.overlaps import Overlap, find_overlaps, outside_ignored, upright_boxes
from tfcrpn.evaluation.score import Score, Scorer

MIN_RECALL = 0.8
MIN_PRECISION = 0.4
SPLIT_CREDIT = 0.8


def icdar13(labels: np.ndarray, ignored: np.ndarray, detections: np.ndarray) -> Scorer:
    return _Picture(labels, ignored, detections, deteval=False).score


def deteval(labels: np.ndarray, ignored: np.ndarray, detections: np.ndarray) -> Scorer:
    return _Picture(labels, ignored, detections, deteval=True).score


class _Picture:
    def __init__(
        self, labels: np.ndarray, ignored: np.ndarray, detections: np.ndarray, deteval: bool
    ) -> None:
        self.ignored, self.deteval = ignored, deteval
        self.overlaps = find_overlaps(upright_boxes(labels, 1), upright_boxes(detections, 1))
        self.counted = outside_ignored(self.overlaps, ignored, len(detections), MIN_PRECISION)

    def score(self, kept: np.ndarray) -> Score:
        free_labels, free_detections = ~self.ignored, kept & self.counted
        totals = Score(labels=int(free_labels.sum()), detections=int(free_detections.sum()))

        def free(overlaps: list[Overlap]) -> list[Overlap]:
            return [o for o in overlaps if free_labels[o.label] and free_detections[o.detection]]

        def take(overlaps: list[Overlap], found: float, right: float) -> Score:
            for overlap in overlaps:
                free_labels[overlap.label] = free_detections[overlap.detection] = False
            return Score(found=found, right=right)

        rows, columns = defaultdict(list), defaultdict(list)
        for overlap in free(self.overlaps):
            rows[overlap.label].append(overlap)
            columns[overlap.detection].append(overlap)

        for pair in free(self._one_to_one(kept)):
            if not self.deteval or len(rows[pair.label]) == len(columns[pair.detection]) == 1:
                totals += take([pair], 1, 1)
        for row in rows.values():
            parts = [o for o in free(row) if o.precision >= MIN_PRECISION]
            if self._adds_up([o.recall for o in parts], MIN_RECALL, overlaps=len(row)):
                credit = 1 if self.deteval and len(parts) == 1 else SPLIT_CREDIT
                totals += take(parts, credit, credit * len(parts))
        for _, column in sorted(columns.items()):
            parts = [o for o in free(column) if o.recall >= MIN_RECALL]
            if self._adds_up([o.precision for o in parts], MIN_PRECISION, overlaps=len(column)):
                totals += take(parts, len(parts), 1)
        return totals

    def _one_to_one(self, kept: np.ndarray) -> list[Overlap]:
        """Close pairs that have no rival, not even an ignored one."""
        good = [
            o
            for o in self.overlaps
            if kept[o.detection] and o.recall >= MIN_RECALL and o.precision >= MIN_PRECISION
        ]
        # The protocol also wants their centres closer than their mean diagonal, which is true of
        # any two boxes that overlap.
        in_row, in_column = Counter(o.label for o in good), Counter(o.detection for o in good)
        return [o for o in good if in_row[o.label] == in_column[o.detection] == 1]

    def _adds_up(self, shares: list[float], minimum: float, overlaps: int) -> bool:
        if self.deteval:
            return overlaps >= 2 and round(sum(shares), 4) >= minimum
        return sum(shares) >= minimum
