"""Ways to merge the backbone's coarse features into its fine ones. Features are keyed by stride."""

from typing import Any

from keras import KerasTensor, layers, ops

from tfcrpn.config import U_SHAPE_STRIDES
from tfcrpn.model.conv import ConvUnit
from tfcrpn.ops.runtime import doubled

Features = dict[int, KerasTensor]


class SkipFusion(layers.Layer):
    """CRPN's fusion of conv3, conv4 and conv5 at stride 8 (section 3.3)."""

    def __init__(self, channels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.down = ConvUnit(64, 3, 2, norm=False, name="down")
        self.up = layers.Conv2DTranspose(channels, 2, 2, activation="relu", name="up")
        self.mix = ConvUnit(channels, 3, norm=False, name="mix")

    def call(self, features: Features, training: bool = False) -> Features:
        levels = [self.down(features[4]), features[8], self.up(features[16])]
        return {8: self.mix(ops.concatenate(levels, axis=-1))}


class UShape(layers.Layer):
    """Works down from stride 32, one level for each entry of `channels`.

    EAST concatenates each level with the one above. The additive form narrows both first and
    upsamples afterwards, which is several times cheaper at the fine strides.
    """

    def __init__(
        self, channels: tuple[int, ...], *, additive: bool, norm: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.strides = U_SHAPE_STRIDES[: len(channels)]

        def units(role: str, size: int, relu: bool = True) -> list[ConvUnit]:
            return [
                ConvUnit(width, size, norm=norm, relu=relu, name=f"{role}{stride}")
                for stride, width in zip(self.strides, channels, strict=True)
            ]

        self.narrow = units("narrow", 1, relu=False) if additive else None
        self.lateral = units("lateral", 1, relu=not additive)
        self.smooth = units("smooth", 3)

    def call(self, features: Features, training: bool = False) -> Features:
        x, merged = features[32], {}
        for level, stride in enumerate(self.strides):
            if self.narrow:
                above = upsample(self.narrow[level](x, training=training), "nearest")
                x = above + self.lateral[level](features[stride], training=training)
            else:
                x = ops.concatenate([upsample(x, "bilinear"), features[stride]], axis=-1)
                x = self.lateral[level](x, training=training)
            merged[stride] = x = self.smooth[level](x, training=training)
        return merged


def upsample(x: KerasTensor, interpolation: str) -> KerasTensor:
    if interpolation == "nearest":
        return doubled(x)
    _, height, width, _ = ops.shape(x)
    return ops.cast(ops.image.resize(x, (2 * height, 2 * width), interpolation), x.dtype)
