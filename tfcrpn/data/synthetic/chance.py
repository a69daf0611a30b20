"""Random choices that NumPy's generator lacks."""

import bisect
import colorsys
import itertools
import math
from collections.abc import Mapping, Sequence

from numpy.random import Generator

Colour = tuple[int, int, int]
BLACK, WHITE = (0, 0, 0), (255, 255, 255)


def pick[T](rng: Generator, options: Sequence[T]) -> T:
    return options[int(rng.random() * len(options))]


def pick_weighted[T](rng: Generator, weights: Mapping[T, float]) -> T:
    bounds = list(itertools.accumulate(weights.values()))
    return list(weights)[bisect.bisect(bounds, rng.random() * bounds[-1])]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def any_angle(rng: Generator, spread: float) -> float:
    """Radians: mostly within `spread` of upright, else near a quarter turn, else anything."""
    quarters = pick_weighted(rng, {0: 86, 1: 2, 2: 1, 3: 3, rng.uniform(0, 4): 8})
    return quarters * math.pi / 2 + rng.normal(0, spread)


def any_colour(rng: Generator) -> Colour:
    saturation = rng.uniform(0, pick(rng, (0.15, 1)))
    red, green, blue = colorsys.hsv_to_rgb(rng.random(), saturation, 255 * rng.random() ** 0.6)
    return int(red), int(green), int(blue)


def grey(level: float) -> Colour:
    return int(level), int(level), int(level)


def mixed(ground: Colour, ink: Colour, strength: float) -> Colour:
    red, green, blue = (int(a + strength * (b - a)) for a, b in zip(ground, ink, strict=True))
    return red, green, blue


def vivid(rng: Generator) -> Colour:
    """A sign painter's colour: mostly red, yellow, green or blue."""
    hue = (pick(rng, (0, 0, 0.14, 0.14, 0.37, 0.62, rng.random())) + rng.normal(0, 0.02)) % 1
    red, green, blue = colorsys.hsv_to_rgb(hue, rng.uniform(0.6, 1), rng.uniform(110, 255))
    return int(red), int(green), int(blue)


def brightness(colour: Colour) -> float:
    red, green, blue = colour
    return 0.3 * red + 0.59 * green + 0.11 * blue


def contrasting(rng: Generator, ground: Colour, least: float = 70) -> Colour:
    """A colour whose brightness differs from the ground's by `least` (up to 120) or more."""
    while True:
        black_or_white = grey(rng.uniform(-30, 50) % 256)
        colour = black_or_white if rng.random() < 0.65 else pick(rng, (any_colour, vivid))(rng)
        if abs(brightness(colour) - brightness(ground)) >= least:
            return colour
