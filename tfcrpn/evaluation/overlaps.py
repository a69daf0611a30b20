"""Which labels and detections overlap, and by how much. Pairs that do not touch cost nothing."""

from typing import NamedTuple

import numpy as np
import shapely


class Overlap(NamedTuple):
    label: int
    detection: int
    iou: float
    recall: float  # the share of the label that the detection covers
    precision: float  # the share of the detection that lies in the label


def polygons(quads: np.ndarray) -> np.ndarray:
    shapes = shapely.polygons(quads.astype(np.float64))
    return shapely.make_valid(shapes, method="structure", keep_collapsed=False)


def upright_boxes(quads: np.ndarray, grow: float = 0) -> np.ndarray:
    """Bounding boxes as polygons. `grow=1` counts the last row and column of pixels."""
    return shapely.box(*quads.min(axis=1).T, *(quads.max(axis=1) + grow).T)


def find_overlaps(labels: np.ndarray, detections: np.ndarray) -> list[Overlap]:
    """Every pair of polygons that shares some area, in order of label and then of detection."""
    pairs = shapely.STRtree(detections).query(labels)
    pairs = pairs[:, np.lexsort(pairs[::-1])]
    shared = shapely.area(shapely.intersection(labels[pairs[0]], detections[pairs[1]]))
    (label, detection), shared = pairs[:, shared > 0], shared[shared > 0]
    label_area, detection_area = shapely.area(labels)[label], shapely.area(detections)[detection]
    iou = shared / (label_area + detection_area - shared)
    columns = label, detection, iou, shared / label_area, shared / detection_area
    return list(map(Overlap, *(column.tolist() for column in columns)))


def outside_ignored(
    overlaps: list[Overlap], ignored: np.ndarray, detections: int, share: float
) -> np.ndarray:
    """A mask of the detections that lie no more than `share` inside any one ignored label."""
    outside = np.ones(detections, bool)
    outside[[o.detection for o in overlaps if ignored[o.label] and o.precision > share]] = False
    return outside
