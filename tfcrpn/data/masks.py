"""Outlines of run-length masks, which brush tools write."""

from collections.abc import Sequence

import cv2
import numpy as np

from tfcrpn.images.pixels import check_size


def mask_outline(runs: Sequence[int], width: int, height: int) -> np.ndarray:
    """(P, 2) points round a mask. Its runs go along the rows, and the first is background."""
    check_size(width, height)
    if min(runs, default=0) < 0 or sum(runs) > width * height:
        raise ValueError(f"a mask's runs do not fit its size of {width} by {height}")
    if not any(runs[1::2]):
        return np.zeros((1, 2))
    # Only the rows that the mask touches are drawn, as a word is a small part of a photo.
    top, lead = divmod(runs[0], width)
    runs = [lead, *runs[1 : len(runs) // 2 * 2]]
    flat = np.repeat(np.arange(len(runs), dtype=np.uint8) % 2, runs)
    mask = np.pad(flat, (0, -len(flat) % width)).reshape(-1, width)
    # A contour joins pixels' centres. Growing the mask by one makes it join their corners.
    mask = cv2.dilate(np.pad(mask, ((0, 1), (0, 1))), np.ones((2, 2), np.uint8))
    parts, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    points = parts[0] if len(parts) == 1 else cv2.convexHull(np.concatenate(parts))
    return points.reshape(-1, 2) + np.array([0, top])


def unpack_runs(packed: str) -> list[int]:
    """COCO's text for runs: signed numbers, five bits to a character, the lowest first."""
    runs: list[int] = []
    number = bits = 0
    for code in (ord(character) - ord("0") for character in packed):
        number, bits = number + (code % 32 << bits), bits + 5
        if not 0 <= code < 64 or bits > 40:
            raise ValueError("a mask's counts are not COCO's run-length text")
        if code < 32:  # the number's last character
            number -= (code >= 16) << bits
            # From the fourth on, each is the change from the last run of its colour.
            runs.append(number + (runs[-2] if len(runs) > 2 else 0))
            number = bits = 0
    return runs
