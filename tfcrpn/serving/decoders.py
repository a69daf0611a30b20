"""A decoder for each file format, in stock ops. Each checks the size before it decodes."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfcrpn.images import MAX_PIXELS
from tfcrpn.serving.headers import Chunks, File, first, require


class Decoded(NamedTuple):
    pixels: tf.Tensor  # uint8 (height, width, 3 or 4), as stored
    exif: tf.Tensor | bytes = b""
    xmp: tf.Tensor | bytes = b""


def within_limit(data: tf.Tensor, height: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
    """`data`, which no op gets unless the picture's size is allowed."""
    count = tf.cast(height, tf.float64) * tf.cast(width, tf.float64)
    allowed = require(
        (count > 0) & (count <= MAX_PIXELS),
        *("the picture is ", width, " by ", height),
        f" pixels, and the limit is {MAX_PIXELS / 1e6:.0f} megapixels",
    )
    with tf.control_dependencies([allowed]):
        return tf.identity(data)


def jpeg(file: File) -> Decoded:
    def following(at: tf.Tensor) -> tf.Tensor:
        is_marker = file.has(at, b"\xff") & ~file.has(at + 1, b"\xff")  # otherwise padding
        return at + tf.where(is_marker, 2 + file.number(at + 2, 2, big=True), 1)

    shape = tf.image.extract_jpeg_shape(file.data)
    data = within_limit(file.data, shape[0], shape[1])
    segments = Chunks(file, 2, following, lambda at: file.has(at, b"\xff\xda"))
    return Decoded(
        tf.io.decode_jpeg(data, 3, dct_method="INTEGER_ACCURATE"),  # Pillow's method
        segments.after(b"Exif\0\0", 4),
        segments.after(b"http://ns.adobe.com/xap/1.0/\0", 4),
    )


def png(file: File) -> Decoded:
    data = within_limit(file.data, file.number(20, 4, big=True), file.number(16, 4, big=True))
    chunks = Chunks(
        file,
        8,
        lambda at: at + 12 + file.number(at, 4, big=True),
        lambda at: file.has(at + 4, b"IEND"),
    )

    def deep_grey() -> tf.Tensor:
        deep = tf.cast(tf.io.decode_png(data, 1, tf.uint16), tf.float32)
        grey = tf.round(deep * (255 / tf.maximum(tf.reduce_max(deep), 1)))
        return tf.tile(tf.cast(grey, tf.uint8), [1, 1, 3])

    is_deep_grey = file.has(24, b"\x10\0")
    has_alpha = (file.number(25) >= 4) | (chunks.after(b"tRNS", 4) != b"")
    pixels = tf.switch_case(
        tf.where(is_deep_grey, 2, tf.cast(has_alpha, tf.int32)),
        [lambda: tf.io.decode_png(data, 3), lambda: tf.io.decode_png(data, 4), deep_grey],
    )
    return Decoded(pixels, chunks.after(b"eXIf", 4), chunks.after(b"iTXtXML:com.adobe.xmp", 4))


def webp(file: File) -> Decoded:
    extended = file.number([27, 24], 3) + 1
    lossless = file.number(21, 4) // [2**14, 1] % 2**14 + 1
    lossy = file.number([28, 26], 2) % 2**14
    size = tf.where(file.has(15, b"X"), extended, tf.where(file.has(15, b"L"), lossless, lossy))
    data = within_limit(file.data, size[0], size[1])
    chunks = Chunks(
        file,
        12,
        lambda at: at + 8 + (file.number(at + 4, 4) + 1) // 2 * 2,
        lambda at: at >= 8 + file.number(4, 4),
    )
    exif = tf.strings.substr(chunks.after(b"EXIF", 0) + bytes(4), 4, -1)  # past its length
    return Decoded(_first_frame(data), exif, chunks.after(b"XMP ", 0))


def gif(file: File) -> Decoded:
    """TensorFlow would unpack every frame and paint transparency black.

    So it is given the first frame alone, with a palette that makes it return the indices.
    """

    def palette_length(flags: tf.Tensor) -> tf.Tensor:
        return flags // 128 * 6 * 2 ** (flags % 8)

    def after_blocks(at: tf.Tensor) -> tf.Tensor:
        blocks = Chunks(
            file, at, lambda at: at + 1 + file.number(at), lambda at: file.has(at, b"\0")
        )
        return blocks.end + 1

    start = 13 + palette_length(file.number(10))
    extensions = Chunks(
        file, start, lambda at: after_blocks(at + 2), lambda at: ~file.has(at, b"!")
    )
    frame = extensions.end
    own_palette = palette_length(file.number(frame + 9))
    corner, size = file.number(frame + [3, 1], 2), file.number(frame + [7, 5], 2)  # noqa: RUF005
    canvas = tf.maximum(file.number([8, 6], 2), corner + size)

    sides, codes = file.between(frame + 5, frame + 9), frame + 10 + own_palette
    interlacing = tf.where(file.number(frame + 9) // 64 % 2 == 1, b"\x40", b"\0")
    screen = [b"GIF89a", sides, b"\x87\0\0", np.arange(256, dtype=np.uint8).repeat(3).tobytes()]
    image = [b",\0\0\0\0", sides, interlacing, file.between(codes, after_blocks(codes + 1)), b";"]
    data = within_limit(tf.strings.join(screen + image), canvas[0], canvas[1])

    control = File(extensions.after(b"!\xf9\x04", 0) + b"\0")
    clear = tf.where(control.number(0) % 2 == 1, control.number(3), -1)
    indices = tf.pad(
        tf.cast(_first_frame(data)[..., 0], tf.int32),
        tf.stack([corner, canvas - corner - size], 1),
        constant_values=tf.cast(tf.maximum(clear, 0), tf.int32),
    )
    colours = file.bytes_at(tf.where(own_palette > 0, frame + 10, 13) + 3 * np.arange(256), 3)
    alpha = tf.cast(tf.where(clear == np.arange(256), 0, 255), tf.uint8)
    return Decoded(tf.gather(tf.concat([colours, alpha[:, None]], 1), indices))


def bmp(file: File) -> Decoded:
    height = tf.abs((file.number(22, 4) + 2**31) % 2**32 - 2**31)  # negative if stored top down
    header, bits = file.number(14, 4), file.number(28, 2)
    is_plain = (header >= 40) & (bits >= 8) & (bits != 16) & (file.number(30, 4) == 0)
    refusal = "a BMP must have 8, 24 or 32 bits a pixel, and no compression or masks; send a PNG"
    with tf.control_dependencies([require(is_plain, refusal)]):
        width = file.number(18, 4)
        # TensorFlow refuses the padding that some programs add.
        end = file.number(10, 4) + (width * bits + 31) // 32 * 4 * height
        pixels = tf.io.decode_bmp(within_limit(file.between(0 * end, end), height, width), 3)

    def through_palette() -> tf.Tensor:
        colours = file.bytes_at(14 + header + 4 * np.arange(256), 3)[:, ::-1]
        return tf.gather(colours, tf.cast(pixels[..., 0], tf.int32))

    return Decoded(tf.cond(bits == 8, through_palette, lambda: pixels))


def decode(data: tf.Tensor) -> Decoded:
    """Decodes a file of any format above, whichever its first bytes name."""
    formats = {
        jpeg: (0, b"\xff\xd8\xff"),
        png: (0, b"\x89PNG"),
        webp: (8, b"WEBPVP8"),
        gif: (0, b"GIF8"),
        bmp: (0, b"BM"),
    }
    start = File(tf.strings.substr(data, 0, 16) + b"\0")
    index = tf.cast(first(tf.stack([start.has(*magic) for magic in formats.values()])), tf.int32)
    with tf.control_dependencies(
        [require(index < len(formats), "not a JPEG, PNG, WebP, GIF or BMP file")]
    ):
        file = File(data)
    return tf.switch_case(
        index,
        [
            lambda read=read: tf.nest.map_structure(tf.convert_to_tensor, read(file))
            for read in formats
        ],
    )


def _first_frame(data: tf.Tensor) -> tf.Tensor:
    return tf.ensure_shape(
        tf.raw_ops.DecodeImage(contents=data, expand_animations=False), [None] * 3
    )
