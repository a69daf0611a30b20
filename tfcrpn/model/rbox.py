"""Two ways for the dense head's channels to stand for an RBOX.

An RBOX is an angle within ±45° and the distances, in pixels, from a cell's centre to the box's
right, bottom, left and top sides.
"""

import math
from typing import Protocol

from keras import KerasTensor, ops


class Encoding(Protocol):
    start: tuple[float, ...]  # the channels before training: a small upright box

    def angles(self, channels: KerasTensor) -> KerasTensor: ...

    def distances(self, channels: KerasTensor, angles: KerasTensor) -> KerasTensor: ...

    def angle_loss(self, channels: KerasTensor, angles: KerasTensor) -> KerasTensor: ...


class East:
    """Four distances of at most 512, and the angle."""

    start: tuple[float, ...] = (-3, -3, -3, -3, 0)

    def angles(self, channels: KerasTensor) -> KerasTensor:
        return (ops.sigmoid(channels[..., 4]) - 0.5) * (math.pi / 2)

    def distances(self, channels: KerasTensor, angles: KerasTensor) -> KerasTensor:
        return 512 * ops.sigmoid(channels[..., :4])

    def angle_loss(self, channels: KerasTensor, angles: KerasTensor) -> KerasTensor:
        return 1 - ops.cos(self.angles(channels) - angles)  # eq. 7


class Seamless:
    """No cap on distances, and no jump in any channel as a box turns through 45°.

    There EAST's angle flips sign and its four distances trade places. Here the angle is the vector
    (cos 4θ, sin 4θ), and the log distance in direction φ is a five-term Fourier series in φ, read
    at θ and each quarter turn from it.
    """

    start: tuple[float, ...] = (0, 0, 0, 0, 0, 1, 0)

    def angles(self, channels: KerasTensor) -> KerasTensor:
        return ops.arctan2(channels[..., 6], channels[..., 5]) / 4

    def angle_agreement(self, channels: KerasTensor) -> KerasTensor:
        """For the mean channels of several cells: 1 if they have one angle, and less if not."""
        return ops.sqrt(ops.square(channels[..., 5]) + ops.square(channels[..., 6]))

    def long_angles(self, channels: KerasTensor) -> KerasTensor:
        """The directions of the longer sides, from -45° to 135°."""
        angles = self.angles(channels)
        stretch = channels[..., 3] * ops.cos(2 * angles) + channels[..., 4] * ops.sin(2 * angles)
        return ops.where(stretch < 0, angles + math.pi / 2, angles)

    def distances(self, channels: KerasTensor, angles: KerasTensor) -> KerasTensor:
        size, x, y, cos2, sin2 = (channels[..., index] for index in range(5))
        cos, sin = ops.cos(angles), ops.sin(angles)
        along, across = x * cos + y * sin, y * cos - x * sin
        stretch = cos2 * ops.cos(2 * angles) + sin2 * ops.sin(2 * angles)
        sides = [stretch + along, across - stretch, stretch - along, -across - stretch]
        # The clip, at 130,000 px, only keeps an untrained model finite.
        return 16 * ops.exp(ops.clip(size[..., None] + ops.stack(sides, axis=-1), -9, 9))

    def angle_loss(self, channels: KerasTensor, angles: KerasTensor) -> KerasTensor:
        cos, sin = channels[..., 5] - ops.cos(4 * angles), channels[..., 6] - ops.sin(4 * angles)
        return ops.sqrt(cos * cos + sin * sin + 1e-2) - 1e-1


ENCODINGS: dict[str, Encoding] = {"east": East(), "seamless": Seamless()}
