"""Reading an image file's header fields in a graph, since TensorFlow's decoders drop them."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

type Offsets = tf.Tensor | int | Sequence[int]

MOST_CHUNKS = 2**17  # a gigabyte of PNG
ORIENTATION_TAG = 0x0112
LONG_TYPE = 4


def require(condition: tf.Tensor, *message: str | tf.Tensor) -> tf.Operation:
    """An op that fails the request with INVALID_ARGUMENT. Parts are strings or numbers."""
    parts = [part if isinstance(part, str) else tf.as_string(part) for part in message]
    return tf.raw_ops.Assert(condition=condition, data=[tf.strings.join(parts)])


class File:
    """A string that is not empty. Offsets are int64 of any shape; its last byte repeats."""

    def __init__(self, data: tf.Tensor) -> None:
        self.data = data
        self._bytes = tf.io.decode_raw(data, tf.uint8)
        self.length = tf.size(self._bytes, tf.int64)

    def bytes_at(self, at: Offsets, count: int) -> tf.Tensor:
        offsets = tf.cast(at, tf.int64)[..., None] + np.arange(count)
        return tf.gather(self._bytes, tf.minimum(offsets, self.length - 1))

    def number(self, at: Offsets, size: int = 1, *, big: tf.Tensor | bool = False) -> tf.Tensor:
        """An unsigned integer of `size` bytes, little-endian unless `big`."""
        places = 256 ** np.arange(size)
        places = tf.where(big, places[::-1], places)
        return tf.reduce_sum(tf.cast(self.bytes_at(at, size), tf.int64) * places, -1)

    def has(self, at: Offsets, text: bytes) -> tf.Tensor:
        return tf.reduce_all(self.bytes_at(at, len(text)) == np.frombuffer(text, np.uint8), -1)

    def between(self, start: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
        start = tf.minimum(start, self.length)
        return tf.strings.substr(self.data, start, tf.maximum(end - start, 0))


class Chunks:
    """A run of blocks in a file, each of which says where the next begins.

    Args:
        following: Gives the start of the next block from that of one.
        is_end: Whether the run stops at an offset. It always stops at the file's end.
    """

    def __init__(
        self,
        file: File,
        start: int,
        following: Callable[[tf.Tensor], tf.Tensor],
        is_end: Callable[[tf.Tensor], tf.Tensor],
    ) -> None:
        end, starts = tf.while_loop(
            lambda at, _: (at < file.length) & ~is_end(at),
            lambda at, starts: (following(at), starts.write(starts.size(), at)),
            (tf.cast(start, tf.int64), tf.TensorArray(tf.int64, 0, True, element_shape=())),
            maximum_iterations=MOST_CHUNKS,
        )
        few = require(starts.size() < MOST_CHUNKS, f"the file has over {MOST_CHUNKS} chunks")
        with tf.control_dependencies([few]):
            self.file, self.starts, self.end = file, starts.stack(), tf.identity(end)

    def after(self, tag: bytes, offset: int) -> tf.Tensor:
        """The rest of the first chunk that has `tag` at `offset`, or the empty string."""
        index = first(self.file.has(self.starts + offset, tag))
        bounds = tf.concat([self.starts, [self.end, self.end]], 0)
        return self.file.between(bounds[index] + offset + len(tag), bounds[index + 1])


def first(matches: tf.Tensor) -> tf.Tensor:
    """The index of the first true element of a vector, or its length."""
    return tf.where(tf.concat([matches, [True]], 0))[0, 0]


def orientation(exif: tf.Tensor, xmp: tf.Tensor) -> tf.Tensor:
    """EXIF's orientation code or, as in Pillow, XMP's where EXIF has none. 1 is upright."""
    tiff = File(tf.strings.regex_replace(exif, r"^(Exif\x00\x00)+", "") + b"\0")
    big = tiff.has(0, b"MM")
    directory = tiff.number(4, 4, big=big)
    entries = directory + 2 + 12 * tf.range(tiff.number(directory, 2, big=big))
    is_tag = tiff.number(entries, 2, big=big) == ORIENTATION_TAG
    entry = directory + 2 + 12 * first(is_tag)
    is_long = tiff.number(entry + 2, 2, big=big) == LONG_TYPE
    code = tf.where(is_long, tiff.number(entry + 8, 4, big=big), tiff.number(entry + 8, 2, big=big))

    digit = tf.strings.regex_replace(xmp, r'^\C*?tiff:Orientation(?:="|>)(\d)\C*', r"\1")
    return tf.where(tf.reduce_any(is_tag), code, first(tf.equal(digit, list("012345678"))))
