"""Random views of a labelled picture."""

import math

import cv2
import numpy as np

from tfcrpn.config import PADDING_GREY, Count, Positive, Settings, Share
from tfcrpn.data.cells import Size
from tfcrpn.data.damage import damaged, recoloured
from tfcrpn.data.labels import Example, Labels
from tfcrpn.geometry.quads import enclosing_boxes, start_at

FINE_PRINT = (2.5, 7.0)  # pixels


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
    fine_print: Share = 0.0  # aimed crops that make their word too small to box
    plain: Share = 0.0  # crops of the pixels as they are, as crisp and level as a screenshot
    recolour: Share = 0.0
    damage: Share = 0.0  # crops blurred and compressed, or faxed


def augment(example: Example, how: Augmentation, rng: np.random.Generator) -> Example:
    image, words, lines = example
    shape = np.array(image.shape[1::-1])
    if how.crop:
        size, matrix = (how.crop, how.crop), _random_crop(example, how, how.crop, rng)
    else:
        scale = rng.integers(*how.short_side, endpoint=True) / shape.min()
        size, matrix = (round(shape[1] * scale), round(shape[0] * scale)), np.eye(2, 3) * scale

    def moved(labels: Labels) -> Labels:
        quads = labels.quads @ matrix[:, :2].T + matrix[:, 2]
        return labels._replace(quads=quads.astype(np.float32))

    image = _warped(image, matrix, size)
    words, lines = words and visible_part(moved(words), size), lines and _inside(moved(lines), size)
    if rng.random() < how.damage and (labels := lines or words):
        heights = enclosing_boxes(labels.quads[~labels.ignored][:50])[:, 2:4].min(axis=1)
        image = damaged(image, np.percentile(heights, 20) if len(heights) else 20, rng)
    if rng.random() < how.recolour:
        image = recoloured(image, rng)
    return Example(image, words, lines)


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _random_crop(
    example: Example, how: Augmentation, side: int, rng: np.random.Generator
) -> np.ndarray:
    """The 2x3 matrix from the picture to a crop of it."""
    shape, is_plain = np.array(example.image.shape[1::-1]), rng.random() < how.plain
    scale, centre = 1.0 if is_plain else _log_uniform(*how.scale, rng), rng.uniform(0, shape)
    labels = example.words if example.words and not example.words.ignored.all() else example.lines
    if labels and not labels.ignored.all() and rng.random() < how.aimed:
        box = enclosing_boxes(rng.choice(labels.quads[~labels.ignored], 1))[0]
        height, length = max(box[2:4].min(), 1), max(box[2:4].max(), 1)
        if not is_plain and rng.random() < how.fine_print:
            scale = max(_log_uniform(*FINE_PRINT, rng) / height, 0.15)
        elif not is_plain and how.word_height:
            lowest, highest = np.array(how.word_height) / height
            highest = max(min(highest, side / min(length, 6 * height)), lowest)
            # Drawn afresh, so that such words do not all pile up at the bounds.
            if not lowest <= scale <= highest:
                bound = np.clip(scale, lowest, highest)
                scale = _log_uniform(max(lowest, bound / 2), min(highest, bound * 1.5), rng)
        slack = max(side / scale - length, side / scale / 4, length - side / scale) / 2
        centre = box[:2] + rng.uniform(-slack, slack, 2)
    # Padding teaches nothing, so a crop hangs over the picture's edge by a twentieth at most.
    room = np.abs(shape / 2 - 0.45 * side / scale)
    centre = np.clip(centre, shape / 2 - room, shape / 2 + room)
    if is_plain:
        return np.column_stack([np.eye(2), np.round(side / 2 - centre)])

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


def _inside(labels: Labels, size: Size) -> Labels:
    low, high = labels.quads.min(axis=1), labels.quads.max(axis=1)
    is_seen = ((high > 0) & (low < size[::-1])).all(axis=1)
    return Labels(*(field[is_seen] for field in labels))


def visible_part(words: Labels, size: Size) -> Labels:
    """Drops words outside the crop, shortens those that it cuts, and ignores mere fragments."""
    words, extent = _inside(words, size), np.array(size[::-1], np.float32)
    is_cut = ((words.quads < -1) | (words.quads > extent + 1)).any(axis=(1, 2)) & ~words.ignored
    cut = words.quads[is_cut]
    sides = np.linalg.norm(np.roll(cut, -1, axis=1) - cut, axis=-1)
    turns = (sides[:, 1] + sides[:, 3] > sides[:, 0] + sides[:, 2]).astype(int)
    a, b, c, d = start_at(cut, turns).swapaxes(0, 1)

    # The stretch of each centre line that is in the crop, as shares of its length.
    start, step = (a + d) / 2, (b + c - a - d) / 2
    crossings = (np.stack([0 * extent, extent])[:, None] - start) / np.where(step, step, 1e-9)
    first = crossings.min(axis=0).max(axis=1, keepdims=True).clip(0, 1)
    last = crossings.max(axis=0).min(axis=1, keepdims=True).clip(0, 1)
    corners = a + first * (b - a), a + last * (b - a), d + last * (c - d), d + first * (c - d)
    shortened = np.stack(corners, axis=1)

    v, u = np.mgrid[1:16:2, 1:16:2].reshape(2, -1) / 16
    points = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], axis=1) @ shortened
    is_shown = ((points >= 0) & (points <= extent)).all(axis=-1).mean(axis=1) > 0.75
    length, height = np.linalg.norm([(last - first) * step, d - a], axis=-1)
    is_whole = is_shown & (length >= 0.8 * height)  # at least a letter
    words.quads[is_cut] = np.where(is_whole[:, None, None], start_at(shortened, -turns), cut)
    words.ignored[is_cut] = ~is_whole
    return words
