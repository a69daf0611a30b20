"""The orientation classifier: which way up text is, from square patches cut along it.

The backbone's features say where text is, and hardly change when it is turned over. This small
model reads the pixels instead, and shares no weights with the rest.
"""

import math
from typing import Any

import numpy as np
from keras import KerasTensor, Model, ops

from tfcrpn.config import PATCH_SPAN, OrientationShape
from tfcrpn.model.conv import ConvUnit, output_conv
from tfcrpn.ops.roi_pool import rotated_roi_pool
from tfcrpn.ops.tensors import Tensors

PATCH = 24  # pixels a side
LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)


class OrientationClassifier(Model):
    def __init__(self, shape: OrientationShape, *, norm: bool, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)  # float16 cannot hold pixel coordinates
        self.units = [
            ConvUnit(width, 5 if i == 1 else 3, 2, norm=norm, name=f"unit{i}")
            for i, width in enumerate(shape.channels, 1)
        ]
        self.classify = output_conv(np.zeros(4), "predict")

    def call(self, images: KerasTensor, places: KerasTensor, training: bool = False) -> KerasTensor:
        """Logits (B, P, 4) of the corner of each patch that is its text's top-left.

        `places` (B, P, 4) are each patch's x and y, the height of its text, and its angle.
        """
        centres, heights, angles = ops.split(places, [2, 3], axis=-1)
        boxes = ops.concatenate([centres, PATCH_SPAN * heights, PATCH_SPAN * heights, angles], -1)
        x = _standardised(rotated_roi_pool(images, boxes, PATCH, "bilinear", 1))
        for unit in self.units:
            x = unit(x, training=training)
        return ops.reshape(self.classify(ops.max(x, (1, 2), keepdims=True)), ops.shape(places))


def _standardised(patches: KerasTensor) -> KerasTensor:
    """RGB patches as (-1, PATCH, PATCH, 1) light ink on a dark ground, all of one contrast."""
    x = ops.reshape(ops.matmul(ops.reshape(patches, (-1, 3)), LUMA), (-1, PATCH, PATCH))
    x -= ops.mean(x, axis=(1, 2), keepdims=True)
    ink = ops.sign(ops.sum(x[:, 4:-4, 4:-4], axis=(1, 2), keepdims=True))  # the rim has none
    variance = ops.mean(x * x, axis=(1, 2), keepdims=True) + 25  # or noise would be amplified
    return ops.expand_dims(x * (ink * ops.rsqrt(variance)), -1)


def orientation_loss(
    classifier: OrientationClassifier, images: KerasTensor, targets: Tensors, training: bool
) -> KerasTensor:
    """Each picture's loss, (B,). A quarter of its upright patches are shown at each turn."""
    places = targets["patches"]
    turns = np.arange(places.shape[1]) % 4
    turned = places + np.outer(turns, [0, 0, 0, math.pi / 2]).astype(np.float32)
    logits = classifier(images, turned, training=training)
    starts = ops.broadcast_to(-turns % 4, ops.shape(logits)[:2])
    entropy = ops.sparse_categorical_crossentropy(starts, logits, from_logits=True)
    return ops.mean(ops.where(places[..., 2] > 0, entropy, 0.0), axis=1)
