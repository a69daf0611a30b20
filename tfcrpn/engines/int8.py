"""Post-training quantisation of the network to int8.

The layers know nothing of it. Their calls are replaced from outside: first to measure the range of
each activation, then to mark activations and kernels with TensorFlow's fake quantisation, which
LiteRT's converter folds into int8 operators.
"""

import collections
import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfcrpn.config import PADDING_GREY
from tfcrpn.model.backbones import IMAGENET_MEAN, Block
from tfcrpn.model.conv import ConvUnit
from tfcrpn.model.dense_head import DenseHead
from tfcrpn.model.network import TextNetwork

MOST_LOGIT = 8.0  # beyond this a score is 0 or 1 to three places

Activation = tuple[int, str]  # a layer's id, and "input" or "output"
Ranges = dict[Activation, tuple[float, float]]
Replacement = tuple[keras.Layer, str, Callable]  # for the layer's method of that name


def activation_ranges(
    network: TextNetwork, run: Callable[[np.ndarray], object], pictures: Iterable[np.ndarray]
) -> Ranges:
    """The range of each activation that `run` computes on `pictures`.

    `run` must not have been traced yet. Eagerly, oneDNN can be 200 times as slow.
    """
    extremes = collections.defaultdict(list)

    def measure(activation: Activation, x: tf.Tensor) -> tf.Tensor:
        pair = tf.stack([tf.reduce_min(x), tf.reduce_max(x)])
        tf.numpy_function(lambda pair: extremes[activation].append(pair.tolist()), [pair], [])
        return x

    with _replaced(_visiting(network, measure)):
        for pixels in pictures:
            run(pixels)
    # The mean of the extremes, so that one odd picture does not coarsen every step.
    return {activation: tuple(np.mean(each, axis=0)) for activation, each in extremes.items()}


@contextlib.contextmanager
def quantised(network: TextNetwork, ranges: Ranges) -> Iterator[None]:
    """What is traced inside runs the folded `network` in int8, wherever it has `ranges`."""
    stem = network.backbone.stages[0].units[0]
    ranges = ranges | {(id(stem), "input"): (-PADDING_GREY, 255 - PADDING_GREY)}

    def round_off(activation: Activation, x: tf.Tensor) -> tf.Tensor:
        return _rounded(x, *ranges[activation]) if activation in ranges else x

    with _replaced(_int8_layers(network, stem, ranges)), _replaced(_visiting(network, round_off)):
        yield


def _int8_layers(network: TextNetwork, stem: ConvUnit, ranges: Ranges) -> Iterator[Replacement]:
    yield network.backbone, "normalised", lambda pixels: tf.cast(pixels, tf.float32) - PADDING_GREY
    for layer in network._flatten_layers():
        if isinstance(layer, ConvUnit) and (id(layer), "output") in ranges:
            kernel, bias = layer.conv.get_weights()
            if layer is stem:  # one zero point serves all channels, and the bias makes up the rest
                offsets = PADDING_GREY - np.array(IMAGENET_MEAN, np.float32)
                bias = bias + np.einsum("hwio,i->o", kernel, offsets)
            yield layer.conv, "call", functools.partial(_convolved, layer.conv, kernel, bias)
        elif isinstance(layer, DenseHead) and not layer.hidden:
            yield layer, "call", functools.partial(_DenseMaps, *layer.predict.get_weights())
    if head := network.line_head:
        yield head.text, "call", functools.partial(_logits, *head.text.get_weights())


def _visiting(
    network: TextNetwork, visit: Callable[[Activation, tf.Tensor], tf.Tensor]
) -> Iterator[Replacement]:
    """Passes each activation that is to be int8 through `visit`. Sums are among the inputs."""

    def visiting_call(layer: keras.Layer, call: Callable, x: tf.Tensor, **options: Any) -> Any:
        y = call(x if isinstance(layer, Block) else visit((id(layer), "input"), x), **options)
        return y if isinstance(layer, DenseHead) else visit((id(layer), "output"), y)

    for layer in network._flatten_layers():
        if isinstance(layer, ConvUnit | Block | DenseHead):
            yield layer, "call", functools.partial(visiting_call, layer, layer.call)


@contextlib.contextmanager
def _replaced(replacements: Iterable[Replacement]) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for layer, name, function in replacements:
            undo.callback(vars(layer).update, {name: getattr(layer, name)})
            vars(layer)[name] = function
        yield


class _DenseMaps:
    """A dense head's maps. Geometry needs float's precision, so only cells that are read get it."""

    def __init__(
        self, kernel: np.ndarray, bias: np.ndarray, features: tf.Tensor, training: bool = False
    ) -> None:
        self.logits = tf.squeeze(_logits(kernel[..., :1], bias[:1], features), -1)
        self._features, self._matrix, self._bias = features, kernel[0, 0, :, 1:], bias[1:]

    def geometry_at(self, cells: tf.Tensor) -> tf.Tensor:
        rows = tf.gather(tf.reshape(self._features, (-1, len(self._matrix))), cells)
        return rows @ self._matrix + self._bias


def _convolved(conv: keras.Layer, kernel: np.ndarray, bias: np.ndarray, x: tf.Tensor) -> tf.Tensor:
    with keras.StatelessScope(
        [(conv.kernel, _rounded_kernel(kernel, len(bias))), (conv.bias, bias)]
    ):
        return type(conv).call(conv, x)


def _logits(kernel: np.ndarray, bias: np.ndarray, x: tf.Tensor) -> tf.Tensor:
    """The last product makes them float at once: LiteRT is slow to compare and slice int8."""
    shares = tf.nn.conv2d(x, _rounded_kernel(kernel / MOST_LOGIT, len(bias)), 1, "SAME")
    return _rounded(shares + bias / MOST_LOGIT, -1, 1) * MOST_LOGIT


def _rounded(x: tf.Tensor, low: float, high: float) -> tf.Tensor:
    return tf.quantization.fake_quant_with_min_max_args(x, min(low, 0), max(high, 1e-3))


def _rounded_kernel(kernel: np.ndarray, outputs: int) -> tf.Tensor:
    """Each output channel gets its own symmetric range."""
    channels = kernel.reshape(*kernel.shape[:2], -1, outputs)  # as a depthwise kernel is not
    most = np.abs(channels).max(axis=(0, 1, 2)) + 1e-9
    rounded = tf.quantization.fake_quant_with_min_max_vars_per_channel(
        channels, -most, most, narrow_range=True
    )
    return tf.reshape(rounded, kernel.shape)
