"""The size and the pixels of a JPEG, PNG or WebP file, in stock ops."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tfcrpn.serving.headers import Chunks, File, first, require

RUN = 2**20  # pixels
SIGNS = ((0, b"\xff\xd8\xff"), (0, b"\x89PNG"), (8, b"WEBPVP8"))  # and where in the file they are
MOST_PNG_TEXT = 2**28  # bytes, unpacked


class Decoded(NamedTuple):
    pixels: tf.Tensor  # uint8 (height, width, 3 or 4), as stored
    exif: tf.Tensor
    xmp: tf.Tensor


def stored_size(data: tf.Tensor) -> tf.Tensor:
    """int64 (height, width), from the header alone."""
    start = _start_of(data)

    def of_webp() -> tf.Tensor:
        extended = start.number([27, 24], 3) + 1
        lossless = start.number(21, 4) // [2**14, 1] % 2**14 + 1
        simple = tf.where(start.has(15, b"L"), lossless, start.number([28, 26], 2) % 2**14)
        return tf.where(start.has(15, b"X"), extended, simple)

    return tf.switch_case(
        _format_of(start),
        [
            lambda: tf.image.extract_jpeg_shape(data, tf.int64)[:2],
            lambda: start.number([20, 16], 4, big=True),
            of_webp,
        ],
    )


def decode(data: tf.Tensor, max_pixels: int) -> Decoded:
    """Refuses a picture of over `max_pixels` before any of it is decoded."""
    file = File(within_limit(data, stored_size(data), max_pixels))
    return tf.switch_case(
        _format_of(_start_of(data)),
        [lambda: _jpeg(file), lambda: _png(file), lambda: _webp(file)],
    )


def within_limit(data: tf.Tensor, size: tf.Tensor, max_pixels: int) -> tf.Tensor:
    """`data`, which no op gets unless the picture's (height, width) is allowed."""
    count = tf.reduce_prod(tf.cast(size, tf.float64))
    allowed = require(
        (count > 0) & (count <= max_pixels),
        *("the picture is ", size[1], " by ", size[0]),
        f" pixels, and the limit is {max_pixels:,}",
    )
    with tf.control_dependencies([allowed]):
        return tf.identity(data)


def map_runs(
    function: Callable[[tf.Tensor], tf.Tensor], pixels: tf.Tensor, dtype: tf.DType
) -> tf.Tensor:
    """Joins what `function` makes of each (RUN, channels) part of a picture.

    Arithmetic needs wider numbers than bytes, and only one run at a time is held as those.
    """
    flat = tf.reshape(pixels, [-1, pixels.shape[-1]])
    count = (tf.shape(flat)[0] + RUN - 1) // RUN
    _, runs = tf.while_loop(
        lambda i, _: i < count,
        lambda i, runs: (i + 1, runs.write(i, function(flat[i * RUN : (i + 1) * RUN]))),
        (0, tf.TensorArray(dtype, count, infer_shape=False)),
        parallel_iterations=1,
    )
    return runs.concat()


def _start_of(data: tf.Tensor) -> File:
    return File(tf.strings.substr(data, 0, 32) + b"\0")


def _format_of(start: File) -> tf.Tensor:
    index = tf.cast(first(tf.stack([start.has(*sign) for sign in SIGNS])), tf.int32)
    with tf.control_dependencies([require(index < len(SIGNS), "not a JPEG, PNG or WebP file")]):
        return tf.identity(index)


def _jpeg(file: File) -> Decoded:
    def following(at: tf.Tensor) -> tf.Tensor:
        is_marker = file.has(at, b"\xff") & ~file.has(at + 1, b"\xff")  # otherwise padding
        return at + tf.where(is_marker, 2 + file.number(at + 2, 2, big=True), 1)

    segments = Chunks(file, 2, following, lambda at: file.has(at, b"\xff\xda"))
    return Decoded(
        tf.io.decode_jpeg(file.data, 3, dct_method="INTEGER_ACCURATE"),  # Pillow's method
        segments.after(b"Exif\0\0", 4),
        segments.after(b"http://ns.adobe.com/xap/1.0/\0", 4),
    )


def _png(file: File) -> Decoded:
    chunks = Chunks(
        file,
        8,
        lambda at: at + 12 + file.number(at, 4, big=True),
        lambda at: file.has(at + 4, b"IEND"),
    )

    # libpng unpacks and keeps all text: up to 1,032 times a chunk's length, and 8 MB a chunk.
    is_text = file.has(chunks.starts + 4, b"zTXt") | file.has(chunks.starts + 4, b"iTXt")
    lengths = tf.boolean_mask(file.number(chunks.starts, 4, big=True), is_text)
    is_modest = tf.reduce_sum(tf.minimum(1032 * lengths, 8_000_000)) <= MOST_PNG_TEXT
    with tf.control_dependencies([require(is_modest, "the PNG holds too much text to unpack")]):
        data = tf.identity(file.data)

    def deep_grey() -> tf.Tensor:
        deep = tf.io.decode_png(data, 1, tf.uint16)
        gain = 255 / tf.maximum(tf.cast(tf.reduce_max(deep), tf.float32), 1)
        grey = map_runs(
            lambda run: tf.cast(tf.round(tf.cast(run, tf.float32) * gain), tf.uint8), deep, tf.uint8
        )
        return tf.tile(tf.reshape(grey, tf.shape(deep)), [1, 1, 3])

    is_deep_grey = file.has(24, b"\x10\0")
    has_alpha = (file.number(25) >= 4) | (chunks.after(b"tRNS", 4) != b"")
    pixels = tf.switch_case(
        tf.where(is_deep_grey, 2, tf.cast(has_alpha, tf.int32)),
        [lambda: tf.io.decode_png(data, 3), lambda: tf.io.decode_png(data, 4), deep_grey],
    )
    return Decoded(pixels, chunks.after(b"eXIf", 4), chunks.after(b"iTXtXML:com.adobe.xmp", 4))


def _webp(file: File) -> Decoded:
    chunks = Chunks(
        file,
        12,
        lambda at: at + 8 + (file.number(at + 4, 4) + 1) // 2 * 2,
        lambda at: at >= 8 + file.number(4, 4),
    )
    exif = tf.strings.substr(chunks.after(b"EXIF", 0) + bytes(4), 4, -1)  # past its length
    first_frame = tf.raw_ops.DecodeImage(contents=file.data, expand_animations=False)
    return Decoded(tf.ensure_shape(first_frame, [None] * 3), exif, chunks.after(b"XMP ", 0))
