"""Tells which way up a word is, from the pixels of its letters.

The backbone's features say where text is, and hardly change when it is turned over. This head looks
at square tiles cut along the word instead, so every training word teaches all four turns.
"""

import math
from typing import Any

import numpy as np
from keras import KerasTensor, layers, ops

from tfcrpn.config import LetterHeadShape
from tfcrpn.model.conv import ConvUnit, output_conv
from tfcrpn.ops.geometry import start_at
from tfcrpn.ops.roi_pool import rotated_roi_pool
from tfcrpn.ops.tensors import Tensors

TILE = 24  # pixels a side
TILE_SPAN = 1.3  # a tile's side, in heights of the word
LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)
WORDS_IN_TRAINING, TILES_IN_TRAINING = 8, 4


class LetterHead(layers.Layer):
    def __init__(self, shape: LetterHeadShape, *, norm: bool, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)  # float16 cannot hold pixel coordinates
        self.units = [
            ConvUnit(width, 5 if i == 1 else 3, 2, norm=norm, name=f"unit{i}")
            for i, width in enumerate(shape.channels, 1)
        ]
        self.predict = output_conv(np.zeros(4), "predict")

    def call(
        self, images: KerasTensor, quads: KerasTensor, places: KerasTensor, training: bool = False
    ) -> KerasTensor:
        """Logits (B, N, T, 4) of the corner that the text of quads (B, N, 4, 2) starts at.

        There is one verdict for each of T `places` along the word, from -0.5 to 0.5.
        """
        batch, count, *_ = ops.shape(quads)
        logits = self.read(cut_tiles(images, quads, places), training)
        return ops.reshape(logits, (batch, count, ops.shape(places)[0], 4))

    def read(self, tiles: KerasTensor, training: bool = False) -> KerasTensor:
        """Logits (N, 4) for the result of `cut_tiles`."""
        for unit in self.units:
            tiles = unit(tiles, training=training)
        return ops.reshape(self.predict(ops.max(tiles, axis=(1, 2), keepdims=True)), (-1, 4))


def cut_tiles(images: KerasTensor, quads: KerasTensor, places: KerasTensor) -> KerasTensor:
    """(B * N * T, TILE, TILE, 1), with each quad's corner 0 to their top-left."""
    boxes = ops.reshape(_tile_boxes(quads, places), (ops.shape(quads)[0], -1, 5))
    return _standardised(rotated_roi_pool(images, boxes, TILE, "bilinear", 1))


def even_places(count: KerasTensor | int) -> KerasTensor:
    return (ops.arange(count, dtype="float32") + 0.5) / ops.cast(count, "float32") - 0.5


def _standardised(tiles: KerasTensor) -> KerasTensor:
    """RGB tiles as (-1, TILE, TILE, 1) light ink on a dark ground, all of one contrast."""
    x = ops.reshape(ops.matmul(ops.reshape(tiles, (-1, 3)), LUMA), (-1, TILE, TILE))
    x -= ops.mean(x, axis=(1, 2), keepdims=True)
    ink = ops.sign(ops.sum(x[:, 4:-4, 4:-4], axis=(1, 2), keepdims=True))  # the rim has none
    variance = ops.mean(x * x, axis=(1, 2), keepdims=True) + 25  # or noise would be amplified
    return (x * (ink * ops.rsqrt(variance)))[..., None]


def _tile_boxes(quads: KerasTensor, places: KerasTensor) -> KerasTensor:
    """Squares (..., T, 5) down the middle of each quad, with corner 0 to their top-left."""
    a, b, c, d = ops.unstack(quads[..., None, :, :], 4, axis=-2)
    along, across = (b - a + c - d) / 2, (d - a + c - b) / 2
    width, height = (ops.norm(side, axis=-1, keepdims=True) for side in (along, across))
    is_wide = width > height
    spine, side = ops.where(is_wide, along, across), ops.minimum(width, height)
    room = 1 - side / ops.maximum(ops.maximum(width, height), 1)
    centres = (a + b + c + d) / 4 + spine * room * places[:, None]
    # A slanted word's short sides lean, so the angle is taken from its long ones.
    x, y = ops.split(spine, 2, axis=-1)
    angles = ops.arctan2(y, x) - ops.where(is_wide, 0, math.pi / 2)
    rest = ops.concatenate([side * TILE_SPAN, side * TILE_SPAN, angles], axis=-1)
    return ops.concatenate([centres, rest + ops.zeros_like(centres[..., :1])], axis=-1)


def letter_loss(
    head: LetterHead, images: KerasTensor, targets: Tensors, training: bool
) -> KerasTensor:
    """Each picture's loss, (B,).

    It is taken on jittered labels. The network's own boxes sit slightly differently on upright
    pictures, and the head would learn that in place of the letters.
    """
    quads, directed = (
        targets[f"given_{x}"][:, :WORDS_IN_TRAINING] for x in ("proposals", "directed")
    )
    turns = ops.broadcast_to(ops.arange(quads.shape[1]) % 4, ops.shape(directed))
    logits = head(images, start_at(quads, turns), even_places(TILES_IN_TRAINING), training=training)
    starts = ops.broadcast_to((-turns % 4)[..., None], ops.shape(logits)[:3])
    entropy = ops.sparse_categorical_crossentropy(starts, logits, from_logits=True)
    return ops.mean(directed[..., None] * entropy, axis=(1, 2))
