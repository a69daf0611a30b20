"""`tfcrpn.images.read_image` in stock TensorFlow ops. Tests hold the two equal."""

import tensorflow as tf

from tfcrpn.images import LIGHT_INK
from tfcrpn.serving.decoders import decode, map_runs
from tfcrpn.serving.headers import orientation


def read_image(data: tf.Tensor, max_pixels: int) -> tf.Tensor:
    """A file's bytes as uint8 (height, width, 3) RGB, the way a viewer shows them."""
    stored, exif, xmp = decode(data, max_pixels)
    opaque = tf.cond(tf.shape(stored)[2] == 4, lambda: _flatten(stored), lambda: stored)
    code = orientation(exif, xmp)
    upright = tf.cond((code >= 2) & (code <= 8), lambda: _turn(opaque, code), lambda: opaque)
    return tf.ensure_shape(upright, [None, None, 3])


def _turn(pixels: tf.Tensor, code: tf.Tensor) -> tf.Tensor:
    pixels = tf.transpose(pixels, tf.where(code >= 5, [1, 0, 2], [0, 1, 2]))
    flips = tf.gather([[False, False], [False, True], [True, True], [True, False]], (code - 1) % 4)
    return tf.reverse(pixels, tf.where(flips)[:, 0])


def _flatten(pixels: tf.Tensor) -> tf.Tensor:
    """Lays light ink on black and dark ink on white."""
    pixels = tf.ensure_shape(pixels, [None, None, 4])

    def lightness(run: tf.Tensor) -> tf.Tensor:
        red, green, blue, alpha = tf.unstack(tf.cast(run, tf.int32), axis=1)
        grey = (19595 * red + 38470 * green + 7471 * blue + 2**15) // 2**16  # as Pillow rounds it
        return tf.reduce_sum(tf.cast((grey - LIGHT_INK) * alpha, tf.int64), keepdims=True)

    def on_a_background() -> tf.Tensor:
        is_light = tf.reduce_sum(map_runs(lightness, pixels, tf.int64)) > 0
        background = tf.cast(tf.where(is_light, 0, 255), tf.uint16)

        def blend(run: tf.Tensor) -> tf.Tensor:
            colour, alpha = tf.split(tf.cast(run, tf.uint16), [3, 1], axis=1)
            return tf.cast((colour * alpha + (background * (255 - alpha) + 127)) // 255, tf.uint8)

        height, width, _ = tf.unstack(tf.shape(pixels))
        return tf.reshape(map_runs(blend, pixels, tf.uint8), [height, width, 3])

    return tf.cond(tf.reduce_min(pixels[..., 3]) == 255, lambda: pixels[..., :3], on_a_background)
