"""What a scanner, a fax machine or a photocopier does to a page."""

import cv2
import numpy as np
from numpy.random import Generator

from tfcrpn.data.synthetic.chance import log_uniform, pick


def scan(rng: Generator, pixels: np.ndarray, size: float) -> np.ndarray:
    """A grey copy of dark print on light paper. Print of font `size` stays legible."""
    page = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    ink = cv2.subtract(np.full_like(page, np.median(page[::8, ::8])), page)
    if rng.random() < 0.65:
        ink = _binarised(rng, ink, size)
    elif size < 16 and rng.random() < 0.5:
        # The other side shows through, too blurred to read.
        reverse = cv2.blur(np.roll(ink[:, ::-1], rng.integers(40), 0), (5, 5))
        ink = cv2.max(ink, cv2.convertScaleAbs(reverse, alpha=rng.uniform(0.04, 0.14)))
    if size > 10 and rng.random() < 0.4:
        ink = _coarsened(rng, ink, size)
    _soil(rng, ink)
    _smudge(rng, ink, size)
    paper = pick(rng, (255, 255, rng.uniform(205, 255)))
    page = cv2.convertScaleAbs(255 - ink, alpha=paper / 255)
    return cv2.cvtColor(page, cv2.COLOR_GRAY2RGB)


def _binarised(rng: Generator, ink: np.ndarray, size: float) -> np.ndarray:
    """Thresholded with noise, so that strokes break up or run together."""
    height, width = ink.shape
    # Pages are mostly thresholded at a finer resolution than they are stored in.
    zoom = 2 if size < 12 else pick(rng, (1, 2))
    if size > 12:
        ink = cv2.GaussianBlur(ink, (3, 3), rng.uniform(0.3, 0.9))
    # The threshold follows the local contrast, or thin strokes would vanish beside bold ones.
    window = np.ones((7, 7), np.uint8)
    low, spread = cv2.erode(ink, window), cv2.morphologyEx(ink, cv2.MORPH_GRADIENT, window)
    share = rng.uniform(0.35, 0.66)
    limits = np.where(spread > 40, low + cv2.convertScaleAbs(spread, alpha=share), np.uint8(128))
    fine, limits = (cv2.resize(layer, None, fx=zoom, fy=zoom) for layer in (ink, limits))
    grain = rng.normal(128, rng.uniform(6, 38), (height // 4, width // 4)).clip(40, 255)
    limits = cv2.multiply(limits, np.tile(grain.astype(np.uint8), (4 * zoom,) * 2), scale=1 / 128)
    black = cv2.compare(fine, limits, cv2.CMP_GT)
    return cv2.resize(black, (width, height), interpolation=cv2.INTER_AREA)


def _coarsened(rng: Generator, ink: np.ndarray, size: float) -> np.ndarray:
    """At a low resolution, which a fax has down the page only."""
    down = rng.uniform(max(8.5 / size, 0.4), 1)
    small = cv2.resize(ink, None, fx=pick(rng, (1, down)), fy=down, interpolation=cv2.INTER_AREA)
    method = pick(rng, (cv2.INTER_NEAREST_EXACT, cv2.INTER_LINEAR))
    return cv2.resize(small, ink.shape[::-1], interpolation=method)


def _soil(rng: Generator, ink: np.ndarray) -> None:
    """Adds speckle, streaks and a dark edge."""
    height, width = ink.shape
    for middle, spread in ((height / 2, height / 2), (rng.uniform(0, height, 2), 40)):
        count = round(log_uniform(rng, 1, 2500)) * (rng.random() < 0.5)
        y, x = rng.normal(middle, spread, (count, 2)).astype(int).T
        ink[y % height, x % width] = rng.integers(90, 256, count)
    for _ in range(pick(rng, (0, 0, 5, 25))):
        cv2.circle(ink, rng.integers(0, width, 2).tolist(), 1, (255,), cv2.FILLED, cv2.LINE_AA)
    for _ in range(pick(rng, (0, 0, 0, 1, 4))):
        streak = pick(rng, (ink, ink.T))[rng.integers(min(height, width))]
        streak[rng.random(len(streak)) < rng.uniform(0.4, 1.5)] = pick(rng, (0, 120, 255))
    if rng.random() < 0.2:
        pick(rng, (ink, ink.T, ink[::-1], ink.T[::-1]))[: rng.integers(1, 6)] = 255


def _smudge(rng: Generator, ink: np.ndarray, size: float) -> None:
    """Adds marks about as large as letters, on bare paper so that they hide no text."""
    height, width = ink.shape
    for _ in range(pick(rng, (0, 4, 12, 30))):
        mark = pick(rng, (_toner, _toner, _toner, _blot, _punched_hole))(rng, size)
        rows, columns = np.minimum(mark.shape, ink.shape)
        top, left = rng.integers((height - rows, width - columns), endpoint=True)
        under = ink[top : top + rows, left : left + columns]
        if np.mean(under > 80) < 0.01:
            np.maximum(under, mark[:rows, :columns], out=under)


def _toner(rng: Generator, size: float) -> np.ndarray:
    """A clump or a band of specks."""
    spread = size * np.array([log_uniform(rng, 0.04, 0.4), log_uniform(rng, 0.15, 4)])
    shape = (12 * spread + 8).astype(int)
    count = 3 + int(spread.prod() * log_uniform(rng, 1, 12))
    fine = np.zeros(shape, np.float32)
    fine[*(rng.normal(shape / 2, 2 * spread, (count, 2)).astype(int) % shape).T] = 255
    fine = cv2.blur(fine, (2, 2)) * rng.uniform(1, 4)
    mark = cv2.convertScaleAbs(cv2.resize(fine, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return mark.T if rng.random() < 0.25 else mark


def _blot(rng: Generator, size: float) -> np.ndarray:
    side = int(size) + 4
    mark = np.zeros((side, side), np.uint8)
    points = rng.normal(side / 2, size * rng.uniform(0.05, 0.18), (6, 2)).astype(np.int32)
    return cv2.fillConvexPoly(mark, cv2.convexHull(points), (255,), cv2.LINE_AA)


def _punched_hole(rng: Generator, size: float) -> np.ndarray:
    """Black, or only the crescent of its shadow."""
    radius = int(size * rng.uniform(0.6, 1.3)) + 2
    mark, centre = np.zeros((2 * radius + 5,) * 2, np.uint8), np.full(2, radius + 2)
    cv2.circle(mark, centre.tolist(), radius, (255,), cv2.FILLED, cv2.LINE_AA)
    if rng.random() < 0.7:
        lit = centre + rng.normal(0, 0.3 * radius, 2).astype(int)
        cv2.circle(mark, lit.tolist(), radius, (0,), cv2.FILLED, cv2.LINE_AA)
    return mark
