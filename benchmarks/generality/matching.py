"""Comparing one picture's quads with its labels, label by label."""

import numpy as np

from tfcrpn.evaluation.iou import MIN_IOU
from tfcrpn.evaluation.overlaps import find_overlaps, polygons


def best_matches(labels: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """For each label, the index of the quad that overlaps it most, or -1 below IoU 0.5."""
    matches = np.full(len(labels), -1)
    for overlap in sorted(find_overlaps(polygons(labels), polygons(quads)), key=lambda o: o.iou):
        if overlap.iou > MIN_IOU:
            matches[overlap.label] = overlap.detection
    return matches


def reading_angles(quads: np.ndarray) -> np.ndarray:
    """Degrees clockwise, from 0 to 360, of each quad's first edge."""
    x, y = (quads[:, 1] - quads[:, 0]).T
    return np.degrees(np.arctan2(y, x)) % 360


def same_direction(labels: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """Whether each quad starts at the same corner as its label."""
    distances = [np.linalg.norm(np.roll(quads, -k, 1) - labels, axis=2).sum(1) for k in range(4)]
    return np.argmin(distances, axis=0) == 0
