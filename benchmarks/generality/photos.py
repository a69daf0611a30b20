"""Variants of labelled photos."""

from dataclasses import replace

import cv2
import numpy as np
import shapely

from tfcrpn.data.samples import Sample
from tfcrpn.evaluation.overlaps import polygons


def is_level(quads: np.ndarray) -> np.ndarray:
    """Photos are not labelled with directions, but a wide, level word is nearly always upright."""
    across, down = np.moveaxis(quads[:, 1] - quads[:, 0], -1, 0)
    heights = np.linalg.norm(quads[:, 3] - quads[:, 0], axis=1)
    return (abs(down) < 0.35 * across) & (across > 1.3 * heights)


def level_only(photo: Sample) -> Sample:
    return replace(photo, ignored=photo.ignored | ~is_level(photo.quads))


def turned(pixels: np.ndarray, quads: np.ndarray, quarters: int) -> tuple[np.ndarray, np.ndarray]:
    """The picture and its quads, turned clockwise."""
    for _ in range(quarters):
        quads = np.stack([len(pixels) - quads[..., 1], quads[..., 0]], axis=-1)
        pixels = cv2.rotate(pixels, cv2.ROTATE_90_CLOCKWISE)
    return pixels, quads


def resized(pixels: np.ndarray, factor: float) -> np.ndarray:
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=method)


def text_free_crop(photo: Sample) -> np.ndarray | None:
    """A crop half as wide and high as the photo that no label is near, if there is one."""
    pixels = photo.read()
    height, width = np.array(pixels.shape[:2]) // 2
    text = shapely.union_all(polygons(photo.quads)).buffer(10)
    for top in (0, height // 2, height):
        for left in (0, width // 2, width):
            if not text.intersects(shapely.box(left, top, left + width, top + height)):
                return pixels[top : top + height, left : left + width]
    return None
