"""The convolution unit that every part of the network is made of."""

from typing import Any

import numpy as np
from keras import KerasTensor, initializers, layers, ops

from tfcrpn.ops.runtime import BatchNormalization, replica_count

EPSILON = 1e-5  # the ImageNet weights were trained with PyTorch's value


class ConvUnit(layers.Layer):
    """Convolution, batch norm and ReLU, padded symmetrically at any stride as in PyTorch.

    Args:
        filters: Output channels, or None for a depthwise convolution.
        norm: Whether batch norm follows. Without it the convolution has a bias.
        origin: Names of the convolution and of its batch norm in the ImageNet checkpoint.
    """

    def __init__(
        self,
        filters: int | None,
        size: int = 1,
        stride: int = 1,
        *,
        norm: bool,
        relu: bool = True,
        origin: tuple[str, ...] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.relu, self.origin = relu, origin
        self.margin = size // 2 if stride > 1 else 0
        shared = {
            "strides": stride,
            "padding": "valid" if self.margin else "same",
            "use_bias": not norm,
            "name": "conv",
        }
        self.conv = (
            layers.Conv2D(filters, size, kernel_initializer="he_normal", **shared)
            if filters
            else layers.DepthwiseConv2D(size, **shared)
        )
        self.norm = None
        if norm:
            self.norm = BatchNormalization(
                momentum=0.95, epsilon=EPSILON, synchronized=replica_count() > 1, name="norm"
            )

    def build(self, shape: tuple[int | None, ...]) -> None:
        self.conv.build((None, None, None, shape[-1]))
        if self.norm:
            self.norm.build(self.conv.compute_output_shape((None, None, None, shape[-1])))

    def call(self, x: KerasTensor, training: bool = False) -> KerasTensor:
        x = self.conv(pad(x, self.margin))
        if self.norm:
            x = self.norm(x, training=training)
        return ops.relu(x) if self.relu else x


def output_conv(start: np.ndarray, name: str) -> layers.Conv2D:
    """A 1x1 convolution whose outputs begin near `start`, and stay float32 in mixed precision."""
    return layers.Conv2D(
        len(start),
        1,
        kernel_initializer=initializers.RandomNormal(stddev=0.01),
        bias_initializer=initializers.Constant(start.astype(np.float32)),
        dtype="float32",
        name=name,
    )


def pad(x: KerasTensor, margin: int) -> KerasTensor:
    return ops.pad(x, [(0, 0), (margin, margin), (margin, margin), (0, 0)]) if margin else x


def fold_batch_norm(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Turns a model's named weights into those of the same model built with `folded=True`."""
    folded = dict(weights)
    for unit in [name.removesuffix("/norm/gamma") for name in weights if "/norm/gamma" in name]:
        gamma, beta, mean, variance = (
            folded.pop(f"{unit}/norm/{name}")
            for name in ("gamma", "beta", "moving_mean", "moving_variance")
        )
        gain = gamma / np.sqrt(variance + EPSILON)
        kernel = weights[f"{unit}/conv/kernel"]
        # A depthwise kernel is (h, w, channels, 1); any other ends in its output channels.
        folded[f"{unit}/conv/kernel"] = kernel * gain.reshape(-1, kernel.shape[-1])
        folded[f"{unit}/conv/bias"] = beta - mean * gain
    return folded
