"""The scale that a picture is searched at, and getting it to that scale."""

import math

from keras import KerasTensor, ops

from tfcrpn.config import COARSEST_STRIDE, PADDING_GREY, Decoding
from tfcrpn.ops import runtime

MOST_ENLARGEMENT = 2.0
WIDEST = 16 / 9  # longer pictures are sized as if this were their shape, or a scroll would vanish


def size_of(pixels: KerasTensor) -> KerasTensor:
    """int32 (height, width)."""
    return ops.cast(ops.stack(ops.shape(pixels)[:2]), "int32")


def usual_scale(size: KerasTensor, decoding: Decoding) -> KerasTensor:
    short, long = ops.cast(ops.min(size), "float32"), ops.cast(ops.max(size), "float32")
    if decoding.short_side:
        wanted = decoding.short_side / short
    else:
        wanted = ops.clip(ops.sqrt(decoding.min_pixels / (short * long)), 1.0, MOST_ENLARGEMENT)
    most = math.sqrt(decoding.max_pixels) * ops.rsqrt(short * ops.minimum(long, WIDEST * short))
    return ops.minimum(wanted, most)


def scaled(pixels: KerasTensor, scale: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    """The uint8 picture at `scale`, and the (x, y) factors that lead back from it."""
    size = size_of(pixels)
    wanted = ops.cast(ops.maximum(ops.round(ops.cast(size, "float32") * scale), 1), "int32")

    def is_unfinished(image: KerasTensor) -> KerasTensor:
        return ops.any(ops.not_equal(size_of(image), wanted))

    def closer(image: KerasTensor) -> tuple[KerasTensor]:
        # Bilinear steps of at most a half skip no pixel, and beat an antialiasing filter's speed.
        return (runtime.resized(image, ops.maximum(wanted, (size_of(image) + 1) // 2)),)

    (image,) = runtime.repeat(is_unfinished, closer, (pixels,))
    return image, ops.cast(ops.flip(size, 0), "float32") / ops.cast(ops.flip(wanted, 0), "float32")


def padded(image: KerasTensor) -> KerasTensor:
    """Adds what the network needs below and to the right."""
    below, beside = runtime.sides(-size_of(image) % COARSEST_STRIDE)
    # Rows as flat runs of bytes, because padding is slow over an axis of 3.
    height, width, _ = ops.shape(image)
    rows = ops.reshape(image, (height, 3 * width))
    rows = ops.pad(rows, [(0, below), (0, 3 * beside)], constant_values=PADDING_GREY)
    return ops.reshape(rows, (height + below, width + beside, 3))
