"""Precision, recall and F, from counts that add up over pictures."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, slots=True)
class Score:
    found: float = 0  # labels found; a protocol may give part of a point
    labels: int = 0  # less the ignored ones
    right: float = 0  # detections that are right
    detections: int = 0  # less the ones dropped on ignored labels

    def __add__(self, other: "Score") -> "Score":
        return Score(
            self.found + other.found,
            self.labels + other.labels,
            self.right + other.right,
            self.detections + other.detections,
        )

    @property
    def precision(self) -> float:
        return self.right / self.detections if self.detections else 0.0

    @property
    def recall(self) -> float:
        return self.found / self.labels if self.labels else 0.0

    @property
    def f(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0

    @property
    def mistakes(self) -> float:
        return self.labels - self.found + self.detections - self.right


# A protocol measures one picture's overlaps, given its labels, which of them are ignored, and its
# detections. It returns a scorer, which is cheap to call on any mask of the detections to keep.
Scorer = Callable[[np.ndarray], Score]
Protocol = Callable[[np.ndarray, np.ndarray, np.ndarray], Scorer]
