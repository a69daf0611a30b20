"""Measuring and ordering quads. Functions take (N, 4, 2) unless they say otherwise."""

import numpy as np


def signed_areas(polygons: np.ndarray) -> np.ndarray:
    """Areas of (..., points, 2) polygons, positive where they run clockwise."""
    following = np.roll(polygons, -1, axis=-2)
    return (polygons[..., 0] * following[..., 1] - polygons[..., 1] * following[..., 0]).sum(-1) / 2


def clockwise(quads: np.ndarray) -> np.ndarray:
    """Reverses the quads that run the other way. Each keeps its first corner."""
    return np.where(signed_areas(quads)[:, None, None] < 0, quads[:, [0, 3, 2, 1]], quads)


def start_at(quads: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Renumbers each quad's corners to begin with corner `first` (N,)."""
    return quads[np.arange(len(quads))[:, None], (first[:, None] + np.arange(4)) % 4]


def in_corner_order(quads: np.ndarray) -> np.ndarray:
    """CRPN's corner types: clockwise from the left end of the diagonal with the larger slope."""
    quads = clockwise(quads)
    diagonals = quads[:, 2:] - quads[:, :2]
    # Ranks as the slope does, and is defined for a vertical diagonal too.
    directions = np.arctan2(diagonals[..., 1], diagonals[..., 0], dtype=np.float64)
    steeper = ((directions + np.pi / 2) % np.pi).argmax(axis=1)
    points_left = diagonals[np.arange(len(quads)), steeper, 0] < 0
    return start_at(quads, steeper + 2 * points_left)


def enclosing_boxes(polygons: np.ndarray) -> np.ndarray:
    """Minimum-area rotated boxes (N, 5) of (N, points, 2), with angles within ±45°."""
    import cv2  # which the lite install lacks, and needs for nothing else here

    rectangles = map(cv2.minAreaRect, polygons.astype(np.float32))
    boxes = np.array([(*centre, *size, turn) for centre, size, turn in rectangles]).reshape(-1, 5)
    quarters = np.round(boxes[:, 4] / 90)
    boxes[:, 2:4] = np.where(quarters[:, None] % 2, boxes[:, [3, 2]], boxes[:, 2:4])
    boxes[:, 4] = np.radians(boxes[:, 4] - 90 * quarters)
    return boxes.astype(np.float32)


def box_corners(boxes: np.ndarray) -> np.ndarray:
    """Quads of rotated boxes (N, 5), each starting at its own top-left."""
    along, across = np.moveaxis(
        np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * boxes[:, None, 2:4] / 2, -1, 0
    )
    cos, sin = np.cos(boxes[:, 4:]), np.sin(boxes[:, 4:])
    turned = np.stack([along * cos - across * sin, along * sin + across * cos], axis=-1)
    return (boxes[:, None, :2] + turned).astype(np.float32)
