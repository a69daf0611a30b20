"""CRPN's corner detector: its layers, its loss and its proposals."""

import math
from typing import Any, NamedTuple

import numpy as np
from keras import KerasTensor, layers, ops

from tfcrpn.config import CORNER_STRIDE, CornerHeadShape, CornerSearch, Objective
from tfcrpn.model.conv import ConvUnit, output_conv
from tfcrpn.ops.corners import cornerness, decode_corners, link_direction
from tfcrpn.ops.nms import quad_nms
from tfcrpn.ops.tensors import ScoredQuads, Tensors, best_rows


class CornerMaps(NamedTuple):
    logits: KerasTensor  # (B, H, W, 4, K + 1)
    offsets: KerasTensor  # (B, H, W, 4, 2), from the cell's centre, in cells


class CornerHead(layers.Layer):
    """One-versus-rest classifiers for the four corner types, as one 1x1 convolution."""

    def __init__(self, shape: CornerHeadShape, *, norm: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.classes = shape.directions + 1
        self.shared = ConvUnit(shape.channels, 3, norm=norm, name="shared")
        # Corners start out rare, at 1%, or their absence would swamp the first steps.
        prior = np.tile([math.log(99 * shape.directions)] + [0] * shape.directions, 4)
        self.classify = output_conv(prior, "classify")
        self.locate = output_conv(np.zeros(8), "locate") if shape.subcell else None

    def call(self, features: KerasTensor, training: bool = False) -> CornerMaps:
        x = self.shared(features, training=training)
        per_type = (*ops.shape(x)[:3], 4)
        logits = ops.reshape(self.classify(x), (*per_type, self.classes))
        if self.locate is None:
            return CornerMaps(logits, ops.zeros((*per_type, 2), "float32"))
        return CornerMaps(logits, ops.reshape(self.locate(x), (*per_type, 2)))


def corner_proposals(maps: CornerMaps, search: CornerSearch, *, fixed: bool) -> ScoredQuads:
    """Rectangles in pixels, strongest first. `fixed` pads them to `search.after_nms` rows."""
    logits, offsets = map(ops.stop_gradient, maps)
    quads, scores = decode_corners(logits, offsets, search)
    limit = search.after_nms
    quads, scores = quad_nms(quads * CORNER_STRIDE, scores, search.overlap, limit=limit)
    return (quads, scores) if fixed else best_rows(quads, scores, None)


def corner_losses(maps: CornerMaps, targets: Tensors, objective: Objective) -> Tensors:
    """Each picture's losses, (B,). `tfcrpn.data.targets` describes the targets."""
    loss = _sampled_loss if objective.corner_loss == "sampled" else _every_cell_loss
    links = link_direction(targets["corner_links"], maps.logits.shape[-1] - 1)
    losses = loss(maps, links, targets)
    return {name: objective.corner_weight * value for name, value in losses.items()}


def _sampled_loss(maps: CornerMaps, links: KerasTensor, targets: Tensors) -> Tensors:
    """Eq. 6 and 7, over the cells that `corner_mask` samples."""
    sampled = targets["corner_mask"]
    is_corner = targets["corner_heat"] >= 1
    size = ops.maximum(ops.sum(sampled, axis=(1, 2), keepdims=True), 1)
    corners = ops.sum(ops.where(is_corner, sampled, 0), axis=(1, 2), keepdims=True)
    # As written, eq. 7 gives background no weight in a picture without corners.
    balance = ops.where(is_corner, size - corners, ops.maximum(corners, 1)) / size
    classes = ops.where(is_corner, links + 1, 0)
    entropy = ops.sparse_categorical_crossentropy(classes, maps.logits, from_logits=True)
    return {"corner": ops.sum(sampled * balance * entropy / size, axis=(1, 2, 3))}


def _every_cell_loss(maps: CornerMaps, links: KerasTensor, targets: Tensors) -> Tensors:
    """The same softmax, split into "is it a corner" and "which way", over all cells.

    Easy cells count for little, as in focal loss, and so do a corner's neighbours. The neighbours
    also learn its link and position, so that a peak one cell off still gives the right corner.
    """
    heat, logit = targets["corner_heat"], cornerness(maps.logits)
    is_corner = heat >= 1
    error = ops.where(is_corner, -logit, logit)
    presence = ops.square(ops.sigmoid(error)) * ops.softplus(error)
    presence *= ops.where(is_corner, 1, ops.square(ops.square(1 - heat)) * targets["corner_mask"])

    _, link_logits = ops.split(maps.logits, [1], axis=-1)
    link = ops.sparse_categorical_crossentropy(links, link_logits, from_logits=True)
    position = ops.sum(ops.abs(maps.offsets - targets["corner_offsets"]), axis=-1)

    def per_picture(values: KerasTensor) -> KerasTensor:
        return ops.sum(values, axis=(1, 2, 3))

    corners = ops.maximum(per_picture(ops.cast(is_corner, "float32")), 8)  # two words' worth
    return {
        "corner": per_picture(presence) / corners,
        "corner_link": 0.08 * per_picture(heat * link) / corners,
        "corner_offset": 0.1 * per_picture(heat * position) / corners,
    }
