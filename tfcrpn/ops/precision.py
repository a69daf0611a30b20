"""Finds out whether this machine should run the network in bfloat16.

With the right instructions that saves a third of the time, and without them it takes up to thirty
times as long. TensorFlow does not say which it will be, and an export must find out with stock ops
on whatever server it lands, so a few small convolutions are timed both ways.
"""

import numpy as np
import tensorflow as tf

TRIALS = 12
TOLERANCE = 1.25  # the ratio is about 0.5, or else over 2, so noise does not tip it


@tf.function(autograph=False)
def bfloat16_is_fast() -> tf.Tensor:
    def trial(quickest: tf.Tensor) -> tuple[tf.Tensor]:
        with tf.control_dependencies([quickest]):
            single = _seconds(tf.float32)
        with tf.control_dependencies([single]):
            return (tf.minimum(quickest, tf.stack([single, _seconds(tf.bfloat16)])),)

    never = (tf.constant([np.inf, np.inf], tf.float64),)
    (quickest,) = tf.while_loop(lambda _: True, trial, never, maximum_iterations=TRIALS)
    return quickest[1] < TOLERANCE * quickest[0]


def _seconds(dtype: tf.DType) -> tf.Tensor:
    began = tf.timestamp()
    x = tf.fill((1, 16, 16, 64), tf.cast(began % 1, dtype))  # a constant would be folded away
    for _ in range(2):
        x = tf.nn.conv2d(x, tf.ones((3, 3, 64, 64), dtype), 1, "SAME")
        x = tf.nn.depthwise_conv2d(x, tf.ones((5, 5, 64, 1), dtype), (1, 1, 1, 1), "SAME")
    # The result must be used, or the optimiser would drop the convolutions.
    is_done = tf.cast(x[0, 0, 0, 0], tf.float32) >= 0
    return tf.cond(is_done, tf.timestamp, lambda: began) - began
