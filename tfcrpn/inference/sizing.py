"""The scale that a picture is searched at, and getting it to that scale."""

import math

from keras import KerasTensor, ops

from tfcrpn.config import COARSEST_STRIDE, PADDING_GREY, Decoding
from tfcrpn.ops import runtime

MOST_ENLARGEMENT = 2.0
STRIP = 64  # rows that are resized at a time. It rounds a scale by up to 1%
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
    """The uint8 picture at very nearly `scale`, and the exact factor that leads back from it."""
    # Bilinear steps of at most a half skip no pixel, and beat an antialiasing filter's speed.
    halvings = ops.relu(ops.ceil(-ops.log(scale) / math.log(2)) - 1)
    reduction = ops.power(2.0, halvings)
    rows = ops.cast(ops.round(STRIP / (scale * reduction)), "int32")
    factor = reduction * ops.cast(rows, "float32") / STRIP

    def scaled_first_axis(image: KerasTensor) -> KerasTensor:
        def halve(left: KerasTensor, image: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
            return left - 1, _in_strips(image, 2 * STRIP)

        _, image = runtime.repeat(lambda left, _: left > 0, halve, (halvings, image))
        return _in_strips(image, rows)

    def resized() -> KerasTensor:
        columns = scaled_first_axis(ops.transpose(scaled_first_axis(pixels), (1, 2, 0)))
        width, _, height = ops.shape(columns)
        return ops.reshape(ops.transpose(columns, (2, 0, 1)), (height, width, 3))

    return runtime.branch(ops.equal(factor, 1), lambda: pixels, resized), factor


def _in_strips(image: KerasTensor, rows: KerasTensor | int) -> KerasTensor:
    """Makes STRIP rows of every so many `rows`.

    LiteRT resizes eight times as fast where the result has a fixed size and many channels.
    """
    count, *rest = ops.shape(image)
    whole = ops.minimum(ops.arange((count + rows - 1) // rows * rows, dtype="int32"), count - 1)
    strips = ops.reshape(runtime.take(image, whole), (-1, rows, 1, rest[0] * rest[1]))
    resized = ops.reshape(runtime.resized(strips, (STRIP, 1)), (-1, *rest))
    return resized[: (count * STRIP + rows - 1) // rows]


def padded(image: KerasTensor) -> KerasTensor:
    """Adds what the network needs below and to the right."""
    below, beside = runtime.sides(-size_of(image) % COARSEST_STRIDE)
    # Rows as flat runs of bytes, because padding is slow over an axis of 3.
    height, width, _ = ops.shape(image)
    rows = ops.reshape(image, (height, 3 * width))
    rows = ops.pad(rows, [(0, below), (0, 3 * beside)], constant_values=PADDING_GREY)
    return ops.reshape(rows, (height + below, width + beside, 3))
