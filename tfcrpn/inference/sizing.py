"""The scale that a picture is searched at, and getting it to that scale."""

import math

from keras import KerasTensor, ops

from tfcrpn.config import COARSEST_STRIDE, PADDING_GREY, Decoding
from tfcrpn.ops import runtime

MOST_ENLARGEMENT = 2.0
NEARLY = 0.06  # a scale this close to 1 is not worth the blur and the time of resizing
STRIP = 64  # rows that are resized at a time. It rounds a scale of 2 by up to 1.6%
WIDEST = 16 / 9  # longer pictures are sized as if this were their shape, or a scroll would vanish


def size_of(pixels: KerasTensor) -> KerasTensor:
    """int32 (height, width)."""
    return ops.cast(ops.stack(ops.shape(pixels)[:2]), "int32")


def usual_scale(size: KerasTensor, decoding: Decoding) -> KerasTensor:
    short, long = ops.cast(ops.min(size), "float32"), ops.cast(ops.max(size), "float32")
    most = math.sqrt(decoding.max_pixels) * ops.rsqrt(short * ops.minimum(long, WIDEST * short))
    if decoding.short_side:
        return ops.minimum(decoding.short_side / short, most)
    wanted = ops.clip(ops.sqrt(decoding.min_pixels / (short * long)), 1.0, MOST_ENLARGEMENT)
    scale = ops.minimum(wanted, most)
    return ops.where(ops.abs(scale - 1) < NEARLY, 1.0, scale)


def scaled(pixels: KerasTensor, scale: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    """The uint8 picture at very nearly `scale`, and the exact factor that leads back from it.

    Along each axis, a first step averages two rows of each group of rows, and a bilinear one does
    the rest. So no pixel is skipped down to a third of the size, and 16 are blended beyond it.
    """
    scale = ops.clip(scale, 1e-5, STRIP)  # a group must fit int32, and a strip needs a row
    group = ops.maximum(ops.cast(1 / scale, "int32"), 1)
    strip = ops.cast(ops.round(STRIP / (scale * ops.cast(group, "float32"))), "int32")
    is_unchanged = ops.equal(group * strip, STRIP)
    taps = ops.stack([group // 4, group - 1 - group // 4])[: ops.minimum(group, 2)]

    def first_axis(image: KerasTensor) -> KerasTensor:
        count, *rest = ops.shape(image)
        # A branch round all this would copy the picture. So there is a token strip to work on.
        groups = strip * ops.where(is_unchanged, 1, _divided_up(count, group * strip))
        rows = ops.expand_dims(group * ops.arange(groups, dtype="int32"), 1) + taps
        image = runtime.take(image, ops.minimum(rows, count - 1))
        # LiteRT resizes eight times as fast if the result has a fixed size and many channels.
        for before, after in ((ops.size(taps), 1), (strip, STRIP)):
            strips = ops.reshape(image, (-1, before, 1, rest[0] * rest[1]))
            image = runtime.resized(strips, (after, 1))
        return ops.reshape(image, (-1, *rest))

    image = ops.transpose(first_axis(ops.transpose(first_axis(pixels), (1, 2, 0))), (2, 0, 1))
    height, width = runtime.sides(_divided_up(size_of(pixels) * STRIP, group * strip))
    image = runtime.branch(is_unchanged, lambda: pixels, lambda: image[:height, :width])
    return image, ops.cast(group * strip, "float32") / STRIP


def _divided_up(numerator: KerasTensor, denominator: KerasTensor) -> KerasTensor:
    return (numerator + denominator - 1) // denominator


def padded(image: KerasTensor) -> KerasTensor:
    """A batch of this one picture, with what the network needs added below and to the right."""
    below, beside = runtime.sides(-size_of(image) % COARSEST_STRIDE)
    # Rows as flat runs of bytes, because padding is slow over an axis of 3.
    height, width, _ = ops.shape(image)
    rows = ops.reshape(image, (height, 3 * width))
    rows = ops.pad(rows, [(0, below), (0, 3 * beside)], constant_values=PADDING_GREY)
    return ops.reshape(rows, (1, height + below, width + beside, 3))
