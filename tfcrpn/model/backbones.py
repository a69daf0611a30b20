"""VGG16, ResNet50 and MobileNetV4-conv-small, with their ImageNet weights."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from keras import KerasTensor, layers, ops

from tfcrpn.config import BackboneName
from tfcrpn.errors import InputError
from tfcrpn.model.conv import ConvUnit, pad

STRIDES = (4, 8, 16, 32)
IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_DEVIATION = (58.395, 57.12, 57.375)


class Block(layers.Layer):
    """Layers in a row, optionally with the input added back, through `shortcut` if given."""

    def __init__(
        self,
        units: list[layers.Layer],
        *,
        residual: bool = False,
        shortcut: ConvUnit | None = None,
        relu: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units, self.residual, self.shortcut, self.relu = units, residual, shortcut, relu

    def call(self, x: KerasTensor, training: bool = False) -> KerasTensor:
        y = x
        for unit in self.units:
            y = unit(y, training=training)
        if self.residual:
            y += self.shortcut(x, training=training) if self.shortcut else x
        return ops.relu(y) if self.relu else y


class MaxPool(layers.Layer):
    """Halves the size. It follows a ReLU, so padding with zeros changes no maximum."""

    def __init__(self, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = size

    def call(self, x: KerasTensor, training: bool = False) -> KerasTensor:
        return ops.max_pool(pad(x, (self.size - 1) // 2), self.size, strides=2)


Stages = Iterator[list[layers.Layer]]


def vgg16(norm: bool) -> Stages:
    """Ends its stages at conv3_3, conv4_3, conv5_3 and pool5. It has no batch norm."""

    def convs(filters: int, *indices: int) -> list[layers.Layer]:
        return [
            ConvUnit(filters, 3, norm=False, origin=(f"features.{i}",), name=f"conv{i}")
            for i in indices
        ]

    yield [*convs(64, 0, 2), MaxPool(2), *convs(128, 5, 7), MaxPool(2), *convs(256, 10, 12, 14)]
    yield [MaxPool(2), *convs(512, 17, 19, 21)]
    yield [MaxPool(2), *convs(512, 24, 26, 28)]
    yield [MaxPool(2)]


def resnet50(norm: bool) -> Stages:
    def bottleneck(stage: int, index: int) -> Block:
        key, width = f"layer{stage}.{index}", 32 << stage
        stride = 2 if index == 0 and stage > 1 else 1
        units = [
            ConvUnit(
                *shape,
                norm=norm,
                relu=i < 3,
                origin=(f"{key}.conv{i}", f"{key}.bn{i}"),
                name=f"unit{i}",
            )
            for i, shape in enumerate([(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)], 1)
        ]
        shortcut = None
        if index == 0:
            origin = (f"{key}.downsample.0", f"{key}.downsample.1")
            shortcut = ConvUnit(
                4 * width, 1, stride, norm=norm, relu=False, origin=origin, name="shortcut"
            )
        return Block(units, residual=True, shortcut=shortcut, relu=True, name=f"block{index}")

    stem = [ConvUnit(64, 7, 2, norm=norm, origin=("conv1", "bn1"), name="stem"), MaxPool(3)]
    for stage, depth in enumerate((3, 4, 6, 3), 1):
        yield (stem if stage == 1 else []) + [bottleneck(stage, index) for index in range(depth)]


def mobilenet_v4_small(norm: bool) -> Stages:
    def plain(stage: int, index: int, *shape: int) -> ConvUnit:
        origin = (f"blocks.{stage}.{index}.conv", f"blocks.{stage}.{index}.bn1")
        return ConvUnit(*shape, norm=norm, origin=origin, name=f"block{index}")

    def inverted(stage: int, index: int, start: int, wide: int, middle: int, out: int) -> Block:
        """A universal inverted bottleneck. A depthwise size of 0 leaves that unit out."""
        key = f"blocks.{stage}.{index}"
        parts = {
            "dw_start": (None, start, 1, False),
            "pw_exp": (wide, 1, 1, True),
            "dw_mid": (None, middle, 1 if index else 2, True),
            "pw_proj": (out, 1, 1, False),
        }
        units = [
            ConvUnit(
                filters,
                size,
                stride,
                norm=norm,
                relu=relu,
                origin=(f"{key}.{part}.conv", f"{key}.{part}.bn"),
                name=part,
            )
            for part, (filters, size, stride, relu) in parts.items()
            if size
        ]
        return Block(units, residual=index > 0, name=f"block{index}")

    stem = ConvUnit(32, 3, 2, norm=norm, origin=("conv_stem", "bn1"), name="stem")
    yield [stem, plain(0, 0, 32, 3, 2), plain(0, 1, 32)]
    yield [plain(1, 0, 96, 3, 2), plain(1, 1, 64)]
    blocks = [(5, 192, 5), *[(0, 192, 3)] * 4, (3, 384, 0)]
    yield [inverted(2, index, *block, 96) for index, block in enumerate(blocks)]
    blocks = [(3, 576, 3), (5, 512, 5), (0, 512, 5), (0, 384, 5), (0, 512, 3), (0, 512, 3)]
    yield [inverted(3, index, *block, 128) for index, block in enumerate(blocks)]


# With the Hugging Face repository of its ImageNet weights, and the revision that we train from.
BACKBONES: dict[BackboneName, tuple[Callable[[bool], Stages], str, str]] = {
    "vgg16": (vgg16, "timm/vgg16.tv_in1k", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"),
    "resnet50": (resnet50, "timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef"),
    "small": (
        mobilenet_v4_small,
        "timm/mobilenetv4_conv_small.e2400_r224_in1k",
        "331fb803779522b685cf942e15f914fb6741c1eb",
    ),
}


class Backbone(layers.Layer):
    """Maps uint8 RGB (B, H, W, 3) to features at strides 4, 8, 16 and 32."""

    def __init__(self, kind: BackboneName, *, norm: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        stages, self.repository, self.revision = BACKBONES[kind]
        self.is_folded = not norm
        self.stages = [
            Block(units, name=f"stride{stride}")
            for stride, units in zip(STRIDES, stages(norm), strict=True)
        ]

    def normalised(self, images: KerasTensor) -> KerasTensor:
        # In rows of 32 pixels, because broadcasting over 3 channels is slow.
        x = ops.reshape(ops.cast(images, self.compute_dtype), (-1, 32 * 3))
        mean, deviation = (ops.array(32 * c, x.dtype) for c in (IMAGENET_MEAN, IMAGENET_DEVIATION))
        return ops.reshape(
            x - mean if self.is_folded else (x - mean) / deviation, ops.shape(images)
        )

    def call(self, images: KerasTensor, training: bool = False) -> dict[int, KerasTensor]:
        x = self.normalised(images)
        features = {}
        for stride, stage in zip(STRIDES, self.stages, strict=True):
            features[stride] = x = stage(x, training=training)
        return features

    def load_imagenet_weights(self) -> None:
        """Downloads them on first use. The backbone must be built, with its batch norm."""
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file

        try:
            file = hf_hub_download(self.repository, "model.safetensors", revision=self.revision)
        except OSError as error:
            raise InputError(
                f"could not download ImageNet weights from {self.repository} on Hugging Face "
                f"({error}). Fine-tuning with --init needs none"
            ) from error
        source = load_file(file)
        for unit in self._flatten_layers():
            if isinstance(unit, ConvUnit):
                kernel = source[f"{unit.origin[0]}.weight"].transpose(2, 3, 1, 0)
                parts = ("weight", "bias", "running_mean", "running_var") if unit.norm else ["bias"]
                rest = [source[f"{unit.origin[-1]}.{part}"] for part in parts]
                unit.set_weights([kernel.reshape(unit.conv.kernel.shape), *rest])


def fold_input_scale(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Divides the one kernel that reads RGB by the deviation, as a folded backbone expects."""
    deviation = np.array(IMAGENET_DEVIATION, np.float32)[:, None]
    return {
        name: w / deviation if name.startswith("backbone/") and w.shape[2:3] == (3,) else w
        for name, w in weights.items()
    }
