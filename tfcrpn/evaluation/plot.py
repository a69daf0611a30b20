"""The precision-recall plot."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tfcrpn.evaluation.score import Score
from tfcrpn.rendering.drawing import BLUE, RED

# Drawn at twice the final size, as Pillow does not smooth lines.
_SIZE, _MARGIN = 1400, 150
_FAINT = (225, 225, 225)


def _at(recall: float, precision: float) -> tuple[float, float]:
    span = _SIZE - 2 * _MARGIN
    return _MARGIN + recall * span, _SIZE - _MARGIN - precision * span


def plot_curve(curve: Sequence[tuple[float, Score]], title: str) -> Image.Image:
    """Draws the result of `sweep` over lines of equal F, and marks its best threshold."""
    image = Image.new("RGB", (_SIZE, _SIZE), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(30)

    def write(text: str, recall: float, precision: float, anchor: str) -> None:
        draw.text(_at(recall, precision), text, "black", font, anchor)

    for tick in np.linspace(0, 1, 6):
        draw.line([_at(tick, 0), _at(tick, 1)], _FAINT, 2)
        draw.line([_at(0, tick), _at(1, tick)], _FAINT, 2)
        write(f"{tick:.1f}", tick, -0.015, "mt")
        write(f"{tick:.1f}", -0.015, tick, "rm")
    for f in (0.2, 0.4, 0.6, 0.7, 0.8, 0.9):
        recalls = np.geomspace(f / (2 - f), 1, 100)
        draw.line([_at(recall, f * recall / (2 * recall - f)) for recall in recalls], _FAINT, 3)
        write(f"F {f}", 1.015, f / (2 - f), "lm")
    draw.rectangle([_at(0, 1), _at(1, 0)], outline="black", width=2)
    write("Recall", 0.5, -0.07, "mt")
    write("Precision", -0.015, 1.04, "rm")

    points = [_at(score.recall, score.precision) for _, score in curve if score.detections]
    draw.line(points, BLUE, 6, joint="curve")
    threshold, best = max(curve, key=lambda point: point[1].f)
    draw.circle(_at(best.recall, best.precision), 11, RED)
    write(f"{title}: best F {best.f:.3f}, at threshold {threshold:.2f}", 0.5, 1.07, "mm")
    return image.reduce(2)
