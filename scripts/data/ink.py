"""Finds the words of a transcribed line of print from the gaps in its ink."""

import itertools

import cv2
import numpy as np
from labels import Box

INK_HEIGHT = 0.8  # of a line, in font sizes: between capitals alone and text with descenders


def ink_mask(patch: np.ndarray, framed: bool = False) -> np.ndarray:
    """The ink in the grey crop of a line, without rules, specks and parts of other lines.

    With `framed`, slivers that touch the crop's edge are left out too, as parts of a frame.
    """
    height = len(patch)
    ground = np.median(np.concatenate([patch[[0, -1]].ravel(), patch.ravel()[::4]]))
    contrast = patch - ground
    darkest, lightest = np.percentile(contrast, [1, 99])
    strongest = darkest if -darkest > lightest else lightest
    if abs(strongest) < 25:
        return np.zeros(patch.shape, bool)
    mask = contrast / strongest > 0.35
    _, parts, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    left, top, wide, high, area = stats.T
    bottom = top + high
    foreign = ((top == 0) & (bottom < 0.3 * height)) | ((bottom == height) & (top > 0.75 * height))
    rule = (wide > 1.5 * height) & (high < 0.25 * height)
    speck = area < 0.004 * height**2
    at_end = (left == 0) | (left + wide == patch.shape[1])
    frame = (at_end | (high == height)) & (wide < 0.25 * height) & framed
    return mask & ~(foreign | rule | speck | frame)[parts]


def extent(mask: np.ndarray, start: int = 0, end: int | None = None) -> Box:
    """The box of the ink between two columns."""
    left, top, width, height = cv2.boundingRect(mask[:, start:end].astype(np.uint8))
    return start + left, top, start + left + width, top + height


def font_size(mask: np.ndarray) -> float:
    _, top, _, bottom = extent(mask)
    return (bottom - top) / INK_HEIGHT


def gaps(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first column and the width of each blank stretch between ink."""
    inked = np.flatnonzero(mask.any(axis=0))
    widths = np.diff(inked) - 1
    return inked[:-1][widths > 0] + 1, widths[widths > 0]


def split(mask: np.ndarray, text: str) -> list[Box] | None:
    """The ink box of each word, or None unless the gaps clearly agree with the text's spaces."""
    words, size = text.split(), font_size(mask)
    starts, widths = gaps(mask)
    widest = np.argsort(-widths)
    spaces, others = np.split(widest, [len(words) - 1])
    if not size or len(spaces) < len(words) - 1:
        return None
    within = widths[others].max(initial=0)
    between = widths[spaces].min(initial=10 * len(mask))
    if within > 0.7 * size or between < max(1.2 * within, within + 1, 0.15 * size):
        return None

    cuts = [0, *sorted(starts[spaces].tolist()), mask.shape[1]]
    boxes = [extent(mask, start, end) for start, end in itertools.pairwise(cuts)]
    # A space in the wrong gap leaves some word far too long or too short for its letters.
    lengths = np.array([right - left for left, _, right, _ in boxes])
    letters = np.array([len(word) for word in words])
    pitch = lengths.sum() / letters.sum()
    fits = np.abs(lengths / pitch - letters) <= 1 + 0.3 * letters
    return boxes if fits.all() and pitch < 1.3 * size else None
