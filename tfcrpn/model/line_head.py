"""The line map, and the coarser text map that notices text of any size."""

from typing import Any, NamedTuple

import numpy as np
from keras import KerasTensor, layers, ops

from tfcrpn.config import DENSE_STRIDE, TEXT_STRIDE, DenseHeadShape, LineHeadShape, Objective
from tfcrpn.model.conv import ConvUnit, output_conv
from tfcrpn.model.dense_head import DenseHead, DenseMaps, dense_losses, mask_loss
from tfcrpn.model.necks import Features, upsample
from tfcrpn.model.rbox import ENCODINGS
from tfcrpn.ops.tensors import Tensors

LINE_LOSSES = ("line_score", "line_iou", "line_angle", "text", "text_height")


class LineMaps(NamedTuple):
    # As the dense head's, but each cell's box is only the stretch of its line that is near it.
    lines: DenseMaps
    text_logits: KerasTensor  # (B, H, W) at TEXT_STRIDE
    text_heights: KerasTensor  # likewise, as logarithms of pixels


class LineHead(layers.Layer):
    def __init__(self, shape: LineHeadShape, *, norm: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fine, self.coarse = (
            ConvUnit(shape.channels, norm=norm, relu=False, name=name)
            for name in ("fine", "coarse")
        )
        self.lines = DenseHead(DenseHeadShape(geometry="seamless"), norm=norm, name="lines")
        self.text = output_conv(np.array([-2, np.log(16)]), "text")

    def call(self, features: Features, training: bool = False) -> LineMaps:
        above = upsample(self.coarse(features[TEXT_STRIDE], training=training), "nearest")
        mixed = ops.relu(above + self.fine(features[DENSE_STRIDE], training=training))
        text = self.text(features[TEXT_STRIDE])
        return LineMaps(self.lines(mixed), text[..., 0], text[..., 1])


def line_losses(maps: LineMaps, targets: Tensors, objective: Objective) -> Tensors:
    """Each picture's `LINE_LOSSES`, (B,). `tfcrpn.data.targets` describes the targets."""
    own = {name.removeprefix("line_"): x for name, x in targets.items() if name.startswith("line_")}
    # The map is used as it is, with no RoI head to clean up after a loss that spares background.
    objective = objective.but(score_loss="dice", balanced=True)
    losses = dense_losses(maps.lines, ENCODINGS["seamless"], own, objective)

    labels, heights = targets["text"], targets["text_heights"]
    is_text = ops.cast(labels > 0, "float32")
    errors = is_text * ops.abs(maps.text_heights - heights)
    return {f"line_{name}": loss for name, loss in losses.items()} | {
        "text": 0.8 * mask_loss(labels, maps.text_logits, targets["text_weights"]),
        "text_height": 0.5 * ops.sum(errors, (1, 2)) / ops.maximum(ops.sum(is_text, (1, 2)), 30),
    }
