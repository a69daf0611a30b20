"""EAST's dense head: at every cell a score and a rotated box (RBOX), with losses and decoding."""

from typing import Any, NamedTuple

import numpy as np
from keras import KerasTensor, layers, ops

from tfcrpn.config import DENSE_STRIDE, SHRINK, DenseHeadShape, DenseSearch, Objective
from tfcrpn.losses import CBCE, OHEM, SBRCE, Focal, ScoreLoss
from tfcrpn.model.conv import ConvUnit, output_conv
from tfcrpn.model.rbox import ENCODINGS, Encoding
from tfcrpn.ops.geometry import axes, box_points, enclosing_boxes
from tfcrpn.ops.nms import merge_neighbours, quad_nms
from tfcrpn.ops.roi_pool import rotated_roi_pool
from tfcrpn.ops.runtime import take
from tfcrpn.ops.tensors import (
    ScoredQuads,
    Tensors,
    blank_unless,
    cell_centres,
    flat_cells,
    gather_rows,
    strongest,
)


class DenseMaps(NamedTuple):
    logits: KerasTensor  # (B, H, W)
    geometry: KerasTensor  # (B, H, W, channels), in the head's encoding

    def geometry_at(self, cells: KerasTensor) -> KerasTensor:
        """(N, channels) for N indices into the first picture's flattened map."""
        return take(ops.reshape(self.geometry, (-1, self.geometry.shape[-1])), cells)


class DenseHead(layers.Layer):
    def __init__(self, shape: DenseHeadShape, *, norm: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.encoding = ENCODINGS[shape.geometry]
        self.hidden = shape.channels and ConvUnit(shape.channels, 3, norm=norm, name="hidden")
        self.predict = output_conv(np.array([-2, *self.encoding.start]), "predict")

    def call(self, features: KerasTensor, training: bool = False) -> DenseMaps:
        outputs = self.predict(
            self.hidden(features, training=training) if self.hidden else features
        )
        return DenseMaps(outputs[..., 0], outputs[..., 1:])


def dense_proposals(
    maps: DenseMaps, encoding: Encoding, search: DenseSearch, *, fixed: bool
) -> ScoredQuads:
    """Merged boxes in pixels, scored by the mean of the score map inside them.

    `fixed` applies `search`'s two caps, and pads to them.
    """
    score_map = ops.sigmoid(ops.stop_gradient(maps.logits))
    _, cells = strongest(flat_cells(score_map), search.cells if fixed else None, search.threshold)
    if search.merge == "locality-aware":
        cells = ops.sort(cells, axis=1)

    geometry = gather_rows(flat_cells(ops.stop_gradient(maps.geometry)), cells)
    angles = encoding.angles(geometry)
    right, down, left, up = ops.split(encoding.distances(geometry, angles), 4, axis=-1)
    along, across = axes(angles)
    centres = cell_centres(cells, ops.shape(score_map)[2]) * DENSE_STRIDE
    centres += (along * (right - left) + across * (down - up)) / 2
    boxes = ops.concatenate([centres, left + right, up + down, angles[..., None]], axis=-1)
    scores = gather_rows(flat_cells(score_map), cells)
    quads, scores = blank_unless(scores > search.threshold, box_points(boxes), scores)

    is_parallel = search.merge == "parallel"
    if not is_parallel:
        quads, scores = merge_neighbours(quads, scores, search.overlap)
    limit = search.boxes if fixed else None
    quads, scores = quad_nms(quads, scores, search.overlap, merge=is_parallel, limit=limit)
    return blank_unless(scores > 0, quads, mean_score(score_map, quads))


def mean_score(score_map: KerasTensor, quads: KerasTensor) -> KerasTensor:
    """The mean score over the part of each quad that is trained to be text."""
    centres, sizes, angles = ops.split(enclosing_boxes(quads / DENSE_STRIDE), [2, 4], axis=-1)
    sizes -= 2 * SHRINK * ops.min(sizes, axis=-1, keepdims=True)
    cores = ops.concatenate([centres, sizes, angles], axis=-1)
    return rotated_roi_pool(score_map[..., None], cores, 1, "bilinear", 8)[:, :, 0, 0, 0]


def mask_loss(labels: KerasTensor, logits: KerasTensor, weights: KerasTensor) -> KerasTensor:
    """Weighted cross entropy plus Dice loss, (B,). Labels (B, H, W) of -1 are ignored."""
    is_text = ops.cast(labels > 0, "float32")
    weights *= ops.cast(labels >= 0, "float32")

    def total(values: KerasTensor) -> KerasTensor:
        return ops.sum(weights * values, axis=(1, 2))

    text, chances = total(is_text), ops.sigmoid(logits)
    entropy = total(ops.binary_crossentropy(is_text, logits, from_logits=True))
    # The constants, a few small words' worth, keep nearly empty pictures from weighing most.
    dice = 1 - (2 * total(chances * is_text) + 60) / (total(chances) + text + 60)
    return 0.7 * entropy / (text + 200) + dice


def score_loss(objective: Objective) -> ScoreLoss:
    if objective.score_loss == "sbrce":
        return SBRCE(objective.strong_background, from_logits=True)
    return {"cbce": CBCE, "ohem": OHEM, "focal": Focal}[objective.score_loss](from_logits=True)


def iou_loss(predicted: KerasTensor, true: KerasTensor) -> KerasTensor:
    """-log IoU of two boxes given as distances (..., 4) from one point to their sides."""

    def area(distances: KerasTensor) -> KerasTensor:
        right, down, left, up = ops.unstack(distances, 4, axis=-1)
        return (left + right) * (up + down)

    shared = area(ops.minimum(predicted, true))
    return ops.log(area(predicted) + area(true) - shared + 1e-6) - ops.log(shared + 1e-6)


def dense_losses(
    maps: DenseMaps, encoding: Encoding, targets: Tensors, objective: Objective
) -> Tensors:
    """Each picture's terms of eq. 8 and 9, (B,). `tfcrpn.data.targets` describes the targets."""
    labels, angles, true = targets["score"], targets["angles"], targets["distances"]
    weights = ops.cast(labels > 0, "float32")
    if objective.score_loss == "dice":
        score = mask_loss(labels, maps.logits, targets["weights"])
    else:
        score = score_loss(objective).call(labels, maps.logits)
        if objective.balanced:
            # The floors, about a small word's worth, keep nearly empty pictures from weighing most.
            cells = ops.cast(ops.size(labels[0]), "float32")
            score *= cells / ops.maximum(ops.sum(weights, axis=(1, 2)), 100)
    if objective.balanced:
        weights *= ops.rsqrt(ops.prod(true[..., :2] + true[..., 2:], axis=-1) + 1)
        weights /= ops.maximum(ops.sum(weights, axis=(1, 2), keepdims=True), 2)
    reduce = ops.sum if objective.balanced else ops.mean
    overlap = iou_loss(encoding.distances(maps.geometry, angles), true)
    turn = objective.angle_weight * encoding.angle_loss(maps.geometry, angles)
    return {
        "score": objective.score_weight * score,
        "iou": reduce(weights * overlap, axis=(1, 2)),
        "angle": reduce(weights * turn, axis=(1, 2)),
    }
