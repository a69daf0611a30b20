"""What `tfcrpn evaluate` prints and draws."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from tfcrpn.data.samples import Sample
from tfcrpn.errors import InputError
from tfcrpn.evaluation import Score, score_each, sweep
from tfcrpn.evaluation.plot import plot_curve
from tfcrpn.evaluation.predictions import Prediction
from tfcrpn.evaluation.text import score_text
from tfcrpn.rendering.drawing import RED, draw_labels, draw_quads

WORST = 20  # pictures drawn


class Report:
    def __init__(
        self, samples: Sequence[Sample], predictions: Sequence[Prediction], protocol: str
    ) -> None:
        self.samples, self.protocol = samples, protocol
        self.quads, self.confidences, texts = zip(*predictions, strict=True)
        if protocol == "text":
            self.each = list(map(score_text, samples, self.quads, texts))
        else:
            self.each = list(score_each(samples, self.quads, protocol))
        self.total = sum(self.each, Score())

    def __str__(self) -> str:
        total = self.total
        wanted, found = ("words", "read") if self.protocol == "text" else ("labels", "detections")
        return (
            f"precision {total.precision:.6f}  recall {total.recall:.6f}  F {total.f:.6f}\n"
            f"{self.protocol}: {len(self.samples):,} pictures, {total.labels:,} {wanted}, "
            f"{total.detections:,} {found}"
        )

    def to_json(self) -> str:
        names = ("precision", "recall", "f", "labels", "detections")
        figures = {name: getattr(self.total, name) for name in names}
        return json.dumps({**figures, "images": len(self.samples), "protocol": self.protocol})

    def save_plot(self, path: Path) -> None:
        if path.exists() and any(path.resolve() == s.image.resolve() for s in self.samples):
            raise InputError(f"{path}: is one of the labelled pictures; give the plot another name")
        if not all(((scores >= 0) & (scores <= 1)).all() for scores in self.confidences):
            raise InputError(
                "the plot needs a score from 0 to 1 for each detection: "
                "give JSON results, or a ninth column"
            )
        curve = sweep(self.samples, self.quads, self.confidences, self.protocol)
        path.parent.mkdir(parents=True, exist_ok=True)
        plot_curve(curve, self.protocol).save(path)

    def save_worst(self, folder: Path) -> None:
        """Draws the pictures with the most misses and false detections, worst first."""
        mistakes = np.array([score.mistakes for score in self.each])
        worst = np.argsort(-mistakes, kind="stable")[: min(WORST, np.count_nonzero(mistakes > 0))]
        for rank, index in enumerate(worst, start=1):
            sample = self.samples[index]
            labelled = draw_labels(sample.read(), sample.quads, sample.ignored)
            drawn = Image.fromarray(draw_quads(labelled, self.quads[index], RED))
            drawn.save(folder / f"{rank:02}_{sample.image.stem}.jpg", quality=90)
