"""CRPN's region-wise subnetwork (section 3.2): scores each proposal and moves its four corners."""

from typing import Any, NamedTuple

from keras import KerasTensor, initializers, layers, ops

from tfcrpn.config import RoiHeadShape
from tfcrpn.model.necks import Features
from tfcrpn.ops.geometry import axes, bounds, box_points, enclosing_boxes
from tfcrpn.ops.roi_pool import rotated_roi_pool

OFFSET_UNIT = 0.1
SAMPLES = {"max": 4, "bilinear": 2}  # along each side of a bin


class Regions(NamedTuple):
    """The head's verdict on (B, N) proposals."""

    anchors: KerasTensor  # (B, N, 4, 2): the proposals as rectangles, from their own top-left
    frames: KerasTensor  # (B, N, 2, 2): rows are the pixel vectors of a unit x and y offset
    logits: KerasTensor  # (B, N): text against background, a two-way softmax as one number
    offsets: KerasTensor  # (B, N, 4, 2)
    top_left: KerasTensor | None  # (B, N, 4): logits of which corner the text starts at

    def quads(self) -> KerasTensor:
        return self.anchors + ops.einsum("bnci,bnij->bncj", self.offsets, self.frames)

    def offsets_to(self, quads: KerasTensor) -> KerasTensor:
        """Eq. 11: the offsets that would give `quads`. A frame's rows are at right angles."""
        inverse = self.frames / ops.sum(ops.square(self.frames), axis=-1, keepdims=True)
        return ops.einsum("bncj,bnij->bnci", quads - self.anchors, inverse)


def dual_roi(pooled: KerasTensor) -> KerasTensor:
    """Adds to each box (x, y, w, h, θ) its twin (x, y, h, w, θ - 90°).

    The twin samples the same points, so it is the first grid (B, N, S, S, C) turned a quarter.
    """
    return pooled + ops.flip(ops.swapaxes(pooled, 2, 3), axis=3)


class RoiHead(layers.Layer):
    def __init__(self, shape: RoiHeadShape, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)  # float16 cannot hold pixel coordinates
        self.shape = shape
        deviation = shape.start_deviation
        self.hidden = [
            layers.Dense(
                shape.units,
                "relu",
                kernel_initializer=initializers.RandomNormal(0, deviation)
                if deviation
                else "glorot_uniform",
                name=f"hidden{i}",
            )
            for i in (1, 2)
        ]
        self.dropout = layers.Dropout(shape.dropout) if shape.dropout else None
        self.predict = layers.Dense(
            13 if shape.reading_direction else 9,
            kernel_initializer=initializers.RandomNormal(stddev=0.005),
            dtype="float32",
            name="predict",
        )

    def call(self, features: Features, proposals: KerasTensor, training: bool = False) -> Regions:
        boxes = enclosing_boxes(proposals)
        centres, sizes, angles = ops.split(boxes, [2, 4], axis=-1)
        sizes = ops.maximum(sizes, 1.0)  # padding has no size
        windows = sizes + 2 * self.shape.context * ops.min(sizes, axis=-1, keepdims=True)
        inputs = [
            self._pool(features[s], ops.concatenate([centres / s, windows / s, angles], axis=-1))
            for s in self.shape.strides
        ]

        anchors = box_points(boxes)
        if self.shape.frame == "box":
            frames = ops.stack(axes(boxes[..., 4]), axis=-2) * sizes[..., None]
            # Pooling hides the box's own shape and angle, which its offsets depend on.
            inputs += [ops.log(sizes / 32), 4 * angles]
        else:
            low, high = bounds(anchors)
            frames = ops.eye(2) * ops.maximum(high - low, 1.0)[..., None]  # eq. 10

        x = ops.concatenate(inputs, axis=-1)
        for layer in self.hidden:
            x = self.dropout(layer(x), training=training) if self.dropout else layer(x)
        outputs = self.predict(x)
        offsets = ops.reshape(outputs[..., 1:9], ops.shape(anchors))
        top_left = outputs[..., 9:] if self.shape.reading_direction else None
        return Regions(anchors, OFFSET_UNIT * frames, outputs[..., 0], offsets, top_left)

    def _pool(self, features: KerasTensor, boxes: KerasTensor) -> KerasTensor:
        size, mode = self.shape.size, self.shape.pooling
        pooled = rotated_roi_pool(features, boxes, size, mode, SAMPLES[mode])
        pooled = dual_roi(pooled) if self.shape.dual else pooled
        return ops.reshape(pooled, (*ops.shape(boxes)[:2], size * size * features.shape[-1]))
