"""`tfcrpn.images.read_image` in stock TensorFlow ops. Tests hold the two equal."""

import tensorflow as tf

from tfcrpn.images import LIGHT_INK
from tfcrpn.serving.decoders import decode
from tfcrpn.serving.headers import orientation


def read_image(data: tf.Tensor) -> tf.Tensor:
    """A file's bytes as uint8 (height, width, 3) RGB, the way a viewer shows them."""
    stored, exif, xmp = decode(data)
    opaque = tf.cond(tf.shape(stored)[2] == 4, lambda: _flatten(stored), lambda: stored)
    code = orientation(exif, xmp)
    upright = tf.cond((code >= 2) & (code <= 8), lambda: _turn(opaque, code), lambda: opaque)
    return tf.ensure_shape(upright, [None, None, 3])


def _turn(pixels: tf.Tensor, code: tf.Tensor) -> tf.Tensor:
    pixels = tf.transpose(pixels, tf.where(code >= 5, [1, 0, 2], [0, 1, 2]))
    flips = tf.gather([[False, False], [False, True], [True, True], [True, False]], (code - 1) % 4)
    return tf.reverse(pixels, tf.where(flips)[:, 0])


def _flatten(pixels: tf.Tensor) -> tf.Tensor:
    colour, alpha = pixels[..., :3], pixels[..., 3:]

    def on_a_background() -> tf.Tensor:
        red, green, blue = (tf.cast(pixels[..., channel], tf.int32) for channel in range(3))
        grey = (19595 * red + 38470 * green + 7471 * blue + 2**15) // 2**16  # as Pillow rounds it
        excess = (grey - LIGHT_INK) * tf.cast(alpha[..., 0], tf.int32)
        background = tf.cast(
            tf.where(tf.reduce_sum(tf.cast(excess, tf.int64)) > 0, 0, 255), tf.uint16
        )
        weight = tf.cast(alpha, tf.uint16)
        mixed = tf.cast(colour, tf.uint16) * weight + (background * (255 - weight) + 127)
        return tf.cast(mixed // 255, tf.uint8)

    return tf.cond(tf.reduce_min(alpha) == 255, lambda: colour, on_a_background)
