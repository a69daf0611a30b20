"""What differs between Keras's backends. TensorFlow is imported only where it is the backend."""

import contextlib
import contextvars
import math
from collections.abc import Callable, Iterator
from typing import Any

import keras
from keras import KerasTensor

ON_TENSORFLOW = keras.backend.backend() == "tensorflow"
if ON_TENSORFLOW:
    import tensorflow as tf
    from tensorflow.python.ops.control_flow_util import GraphOrParentsInXlaContext


_is_for_litert = contextvars.ContextVar("tracing for LiteRT", default=False)


def has_free_shapes() -> bool:
    """Whether shapes may depend on the data in compiled code. XLA and JAX fix them."""
    return ON_TENSORFLOW and not (
        tf.inside_function() and GraphOrParentsInXlaContext(tf.compat.v1.get_default_graph())
    )


def has_tensorflow_kernels() -> bool:
    """Whether TensorFlow's own kernels will run this code, and not XLA's, JAX's or LiteRT's."""
    return has_free_shapes() and not is_for_litert()


def is_for_litert() -> bool:
    return _is_for_litert.get()


@contextlib.contextmanager
def for_litert() -> Iterator[None]:
    """What this thread traces inside converts to LiteRT's built-in operators."""
    token = _is_for_litert.set(True)
    try:
        yield
    finally:
        _is_for_litert.reset(token)


def branch[T](condition: KerasTensor, if_true: Callable[[], T], if_false: Callable[[], T]) -> T:
    """Like `ops.cond`, but the results may differ in shape. On JAX it must run uncompiled."""
    if ON_TENSORFLOW:
        return tf.cond(condition, if_true, if_false)
    return if_true() if condition else if_false()


def repeat(condition: Callable[..., KerasTensor], step: Callable[..., Any], state: tuple) -> Any:
    """Like `ops.while_loop`, but sizes may change on the way. On JAX it must run uncompiled."""
    if ON_TENSORFLOW:
        state = tf.nest.map_structure(tf.convert_to_tensor, state)
        shapes = tf.nest.map_structure(_loop_shape, state)
        return tf.while_loop(condition, step, state, shapes, parallel_iterations=1)
    while condition(*state):
        state = step(*state)
    return state


def _loop_shape(x: KerasTensor) -> "tf.TensorShape":
    return tf.TensorShape([None, *x.shape[1:]] if x.shape.rank else [])


def take(values: KerasTensor, indices: KerasTensor, axis: int = 0) -> KerasTensor:
    """`ops.take`, without the five graph nodes that allow for negative indices."""
    return (tf.gather if ON_TENSORFLOW else keras.ops.take)(values, indices, axis=axis)


def weighted_sums(rows: KerasTensor, indices: KerasTensor, weights: KerasTensor) -> KerasTensor:
    """Blends `rows` (N, C) into (M, C), by `indices` and `weights` (a few, M, any)."""
    if not has_tensorflow_kernels() or rows.dtype == "uint8":
        taps = (keras.ops.cast(take(rows, indices[i]), "float32") for i in range(indices.shape[0]))
        terms = (tap * keras.ops.expand_dims(weights[i], -1) for i, tap in enumerate(taps))
        return keras.ops.sum(sum(terms), axis=1)
    # A sparse product never holds the gathered rows, which are many times its result.
    count = tf.shape(indices, tf.int64)[1]
    targets = tf.range(count)[:, None]
    pairs = tf.bitcast(targets + tf.cast(indices, tf.int64) * 2**32, tf.int32)  # a quick stack
    matrix = {
        "a_indices": tf.reshape(pairs, (-1, 2)),
        "a_values": tf.reshape(weights, (-1,)),
        "a_shape": [count, tf.shape(rows, tf.int64)[0]],
    }
    # Its kernel is five times as slow on 32 columns or more.
    parts = [rows[:, i : i + 24] for i in range(0, rows.shape[1] or 0, 24)] or [rows]
    return tf.concat([tf.raw_ops.SparseTensorDenseMatMul(b=part, **matrix) for part in parts], 1)


def argmax(values: KerasTensor) -> KerasTensor:
    """`ops.argmax` over the last axis, without its bit operations for -0.0, which LiteRT lacks."""
    return tf.argmax(values, -1, tf.int32) if ON_TENSORFLOW else keras.ops.argmax(values, -1)


def indices_of(mask: KerasTensor) -> KerasTensor:
    """int32 indices of the true places of a (N,) mask."""
    found = tf.reshape(tf.where(mask), (-1,)) if ON_TENSORFLOW else keras.ops.nonzero(mask)[0]
    return keras.ops.cast(found, "int32")


def resized(images: KerasTensor, size: tuple[int, int]) -> KerasTensor:
    """uint8 (B, H, W, C) at another size, by bilinear interpolation."""
    # TensorFlow's kernel reads bytes, which spares a float copy of a large picture.
    images = images if has_tensorflow_kernels() else keras.ops.cast(images, "float32")
    resize = tf.image.resize if ON_TENSORFLOW else keras.ops.image.resize
    return keras.ops.cast(resize(images, size) + 0.5, "uint8")


def doubled(maps: KerasTensor) -> KerasTensor:
    """(B, H, W, C) at twice the size, by repeating each cell."""
    if not ON_TENSORFLOW:  # JAX's resize has a slow scatter as gradient
        return keras.ops.repeat(keras.ops.repeat(maps, 2, 1), 2, 2)
    if is_for_litert():  # whose resize to a free size is slow, and uses one thread
        return tf.nn.depth_to_space(tf.concat([maps] * 4, -1), 2)
    return tf.image.resize(maps, 2 * tf.shape(maps)[1:3], "nearest")


def sides(size: KerasTensor) -> tuple[Any, Any]:
    """A (2,) tensor as the two numbers that resizing and padding take."""
    return (size[0], size[1]) if ON_TENSORFLOW else (int(size[0]), int(size[1]))


def replica_count() -> int:
    """How many replicas share the batch. Their gradients are summed."""
    return tf.distribute.get_strategy().num_replicas_in_sync if ON_TENSORFLOW else 1


@contextlib.contextmanager
def dtype_policy(name: str) -> Iterator[None]:
    """Gives the layers that are built inside it this policy."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def frozen(model: keras.Layer) -> contextlib.AbstractContextManager:
    """Traces `model`'s weights as constants, which oneDNN casts and lays out only once.

    Given variables and a batch of one, it can take a kernel that is 200 times as slow.
    """
    if not ON_TENSORFLOW:
        return contextlib.nullcontext()
    # The graph optimiser copies constants several times over, so a huge matrix stays a variable.
    small = [w for w in model.weights if w.ndim != 2 or math.prod(w.shape) < 4_000_000]
    with tf.init_scope():
        values = [(weight, weight.numpy()) for weight in small]
    return keras.StatelessScope(values)


def compile_for_any_size[T](function: Callable[..., T], *scalars: str) -> Callable[..., T]:
    """Traces a function of a uint8 (height, width, 3) picture once, where the backend can.

    `scalars` are the dtypes of its further arguments.
    """
    if not ON_TENSORFLOW:
        return function
    signature = [tf.TensorSpec([None, None, 3], tf.uint8), *(tf.TensorSpec([], s) for s in scalars)]
    return tf.function(function, signature, autograph=False, jit_compile=False)


def traced_once[T](function: Callable[..., T], *scalars: str) -> Callable[..., T]:
    """`compile_for_any_size`, for a function that one graph calls in several places."""
    is_tracing = ON_TENSORFLOW and tf.inside_function()
    return compile_for_any_size(function, *scalars) if is_tracing else function


def compile_per_size[T](model: keras.Model, function: Callable[[Any], T]) -> Callable[[Any], T]:
    """On JAX, compiles a function that reads `model`'s weights, which may change between calls."""
    if ON_TENSORFLOW:
        return function
    import jax

    @jax.jit
    def stateless(values: list[KerasTensor], argument: KerasTensor) -> T:
        with keras.StatelessScope(list(zip(model.weights, values, strict=True))):
            return function(argument)

    return lambda argument: stateless([weight.value for weight in model.weights], argument)


class BatchNormalization(keras.layers.BatchNormalization):
    """Trains on TensorFlow's fused kernel, which saves a fifth of a CPU step over Keras's ops."""

    def call(
        self, inputs: KerasTensor, training: bool | None = None, mask: KerasTensor | None = None
    ) -> KerasTensor:
        if not (training and has_tensorflow_kernels()) or self.synchronized:
            return super().call(inputs, training=training, mask=mask)
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            inputs, self.gamma.value, self.beta.value, epsilon=self.epsilon
        )
        for moving, latest in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.assign(moving.value * self.momentum + latest * (1 - self.momentum))
        return outputs
