"""Random views of a labelled picture."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from tfcrpn.config import PADDING_GREY, Count, Positive, Settings, Share
from tfcrpn.data.targets import Size, Words
from tfcrpn.geometry.quads import enclosing_boxes, signed_areas


class Augmentation(Settings, frozen=True):
    crop: Count | None = None  # the side of a square crop; None trains on whole pictures
    short_side: tuple[Count, Count] = (480, 800)  # of whole pictures
    scale: tuple[Positive, Positive] = (1.0, 1.0)  # of crops, as is everything below
    aimed: Share = 0.0  # crops placed on a word, rather than anywhere
    word_height: tuple[Positive, Positive] | None = None  # pixels that such a word is kept within
    stretch: Positive = 1.0  # the most that width and height are scaled apart
    tilt: float = 0.0  # standard deviation, in degrees
    any_angle: Share = 0.0  # crops turned to any angle
    quarter_turn: Share = 0.0  # crops turned by a multiple of 90°
    recolour: Share = 0.0


class View(NamedTuple):
    image: np.ndarray
    words: Words


def augment(image: np.ndarray, words: Words, how: Augmentation, rng: np.random.Generator) -> View:
    shape = np.array(image.shape[1::-1])
    if how.crop:
        size, matrix = (how.crop, how.crop), _random_crop(shape, words, how, how.crop, rng)
    else:
        scale = rng.integers(*how.short_side, endpoint=True) / shape.min()
        size, matrix = (round(shape[1] * scale), round(shape[0] * scale)), np.eye(2, 3) * scale
    image = _warped(image, matrix, size)
    if rng.random() < how.recolour:
        image = _recoloured(image, rng)
    quads = (words.quads @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32)
    return View(image, visible_part(words._replace(quads=quads), size))


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _random_crop(
    shape: np.ndarray, words: Words, how: Augmentation, side: int, rng: np.random.Generator
) -> np.ndarray:
    """The 2x3 matrix from the picture to a crop of it."""
    scale = _log_uniform(*how.scale, rng)
    counted = words.quads[~words.ignored]
    if len(counted) and rng.random() < how.aimed:
        box = enclosing_boxes(rng.choice(counted, 1))[0]
        if how.word_height:
            lowest, highest = np.array(how.word_height) / max(box[2:4].min(), 1)
            highest = max(min(highest, side / max(box[2:4].max(), 1)), lowest)
            # Drawn afresh, so that such words do not all pile up at the bounds.
            if not lowest <= scale <= highest:
                bound = np.clip(scale, lowest, highest)
                scale = _log_uniform(max(lowest, bound / 2), min(highest, bound * 1.5), rng)
        slack = max(side / scale - box[2:4].max(), side / scale / 4) / 2
        centre = box[:2] + rng.uniform(-slack, slack, 2)
    else:
        centre = rng.uniform(0, shape)
    # Padding teaches nothing, so a crop hangs over the picture's edge by a twentieth at most.
    room = np.abs(shape / 2 - 0.45 * side / scale)
    centre = np.clip(centre, shape / 2 - room, shape / 2 + room)

    degrees, chance = rng.normal(0, how.tilt), rng.random()
    if chance < how.any_angle:
        degrees = rng.uniform(0, 360)
    elif chance < how.any_angle + how.quarter_turn:
        degrees += 90 * rng.integers(1, 4)
    stretch = math.sqrt(_log_uniform(1 / how.stretch, how.stretch, rng))
    linear = cv2.getRotationMatrix2D((0, 0), degrees, scale)[:, :2] * (stretch, 1 / stretch)
    return np.column_stack([linear, side / 2 - linear @ centre])


def _warped(image: np.ndarray, matrix: np.ndarray, size: Size) -> np.ndarray:
    linear, shift = matrix[:, :2], matrix[:, 2]
    # The warp reads only four pixels, so it would alias below half size.
    while abs(np.linalg.det(linear)) < 0.25 and min(image.shape[:2]) > 1:
        even = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
        image = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        linear = linear * 2
    # OpenCV puts pixel centres on whole numbers.
    matrix = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
    return cv2.warpAffine(image, matrix, size[::-1], borderValue=(PADDING_GREY,) * 3)


def _recoloured(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    saturation = rng.uniform(0.3, 1.5)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    mix *= _log_uniform(0.65, 1.4, rng) * rng.uniform(0.9, 1.1, (3, 1))
    if rng.random() < 0.2:
        mix = rng.permutation(mix)
    if rng.random() < 0.05:
        mix = -mix
    image = cv2.transform(image, np.column_stack([mix, 116 * (1 - mix.sum(1)) + rng.normal(0, 16)]))
    return cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.0)) if rng.random() < 0.1 else image


def visible_part(words: Words, size: Size) -> Words:
    """Drops words outside the crop, shortens those that it cuts, and ignores mere fragments."""
    extent = np.array(size[::-1], np.float32)
    low, high = words.quads.min(axis=1), words.quads.max(axis=1)
    words = Words(*(field[((high > 0) & (low < extent)).all(axis=1)] for field in words))
    quads, ignored, _ = words
    is_cut = ((quads < -1) | (quads > extent + 1)).any(axis=(1, 2))
    frame = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32) * extent
    for index in np.flatnonzero(is_cut & ~ignored):
        shortened = _shortened(quads[index], extent)
        if shortened is not None:
            area = signed_areas(shortened)
            if cv2.intersectConvexConvex(shortened, frame)[0] > 0.75 * area > 0:
                quads[index] = shortened
                continue
        ignored[index] = True
    return words


def _shortened(quad: np.ndarray, extent: np.ndarray) -> np.ndarray | None:
    """The stretch of a word whose centre line is in the crop, unless it is under a letter."""
    sides = np.linalg.norm(np.roll(quad, -1, axis=0) - quad, axis=1)
    turn = int(sides[1] + sides[3] > sides[0] + sides[2])
    a, b, c, d = np.roll(quad, -turn, axis=0)
    shares = np.linspace(0, 1, 129, dtype=np.float32)[:, None]
    upper, lower = a + shares * (b - a), d + shares * (c - d)
    inside = np.flatnonzero(((upper + lower >= 0) & (upper + lower <= 2 * extent)).all(axis=1))
    if len(inside) / len(shares) * sides[turn] < 0.8 * sides[1 - turn] or len(inside) < 2:
        return None
    first, last = inside[[0, -1]]
    return np.roll([upper[first], upper[last], lower[last], lower[first]], turn, axis=0)
