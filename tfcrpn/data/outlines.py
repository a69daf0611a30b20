"""From outlines as people draw them to the quads of a `Sample`."""

from collections.abc import Iterable, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import ArrayLike

from tfcrpn.data.samples import Sample
from tfcrpn.geometry.quads import box_corners, clockwise, enclosing_boxes, signed_areas

UNREADABLE = "###"  # the transcription that marks text to ignore
MODEL_LABELLED = "model-labelled"  # marks the labels that `tfcrpn detect` writes
MIN_AREA = 1.0  # square pixels
MIN_FILL = 0.5  # of its rectangle, for a polygon to be trained as that rectangle
MAX_COORDINATE = 1e7


class Outline:
    """One label, from x, y pairs or a flat list of them. Raises `ValueError` for anything else."""

    __slots__ = ("directed", "ignored", "points", "text")

    def __init__(
        self, points: ArrayLike, ignored: bool = False, directed: bool = False, text: str = ""
    ) -> None:
        coordinates = np.asarray(points, np.float64)
        in_pairs = coordinates.size and coordinates.size % 2 == 0
        if not (in_pairs and abs(coordinates).max() < MAX_COORDINATE):
            raise ValueError(f"expected x, y pairs in pixels, got {coordinates.ravel().tolist()}")
        self.points = coordinates.reshape(-1, 2)
        self.ignored, self.directed = ignored or text == UNREADABLE, directed
        self.text = "" if text == UNREADABLE else text


def upright(left: float, top: float, right: float, bottom: float) -> list[float]:
    return [left, top, right, top, right, bottom, left, bottom]


def upright_by_size(left: float, top: float, width: float, height: float) -> list[float]:
    return upright(left, top, left + width, top + height)


def turned_box(left: float, top: float, width: float, height: float, degrees: float) -> np.ndarray:
    """The corners of an upright box after it is turned clockwise about its centre."""
    if not degrees:
        return np.reshape(upright_by_size(left, top, width, height), (4, 2))
    box = left + width / 2, top + height / 2, width, height, np.radians(degrees)
    return box_corners(np.array([box]))[0]


def _turns(quads: np.ndarray) -> np.ndarray:
    """(N, 4), positive at each corner where the outline turns clockwise."""
    return signed_areas(quads[:, [[0, 1, 2], [1, 2, 3], [2, 3, 0], [3, 0, 1]]])


def tidy_quads(quads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Uncrosses (N, 4, 2) quads and winds them clockwise. Also says which were so already."""
    tidy = quads.astype(np.float64)
    # A bow tie turns twice each way. Of the other two ways to join its corners, one is convex.
    turns = _turns(tidy)
    crossed = np.flatnonzero(((turns > 0).sum(1) == 2) & ((turns < 0).sum(1) == 2))
    orders = tidy[crossed][:, [[0, 1, 3, 2], [0, 2, 1, 3]]]
    tidy[crossed] = orders[np.arange(len(crossed)), np.abs(signed_areas(orders)).argmax(1)]
    tidy = clockwise(tidy)
    return tidy.astype(np.float32), (tidy == quads).all((1, 2))


def is_degenerate(quads: np.ndarray) -> np.ndarray:
    return signed_areas(quads.astype(np.float64)) < MIN_AREA


def is_boxlike(quads: np.ndarray) -> np.ndarray:
    """Whether each quad, as written, is roughly a rectangle, as text is even in perspective."""
    sides = np.linalg.norm(quads[:, [1, 2, 3, 0]] - quads, axis=2)
    square = 2 * _turns(clockwise(quads)) > np.sin(np.radians(50)) * sides * sides[:, [1, 2, 3, 0]]
    return (square & (2 * sides > sides[:, [2, 3, 0, 1]])).all(axis=1)


def _count_twisted(outlines: Sequence[Outline]) -> int:
    shapes = [outline.points for outline in outlines if not outline.ignored]
    turns = _turns(np.reshape([points for points in shapes if len(points) == 4], (-1, 4, 2)))
    crossed = sum(_is_tangled(points) for points in shapes if len(points) > 4)
    return int(((turns > 0).any(axis=1) & (turns < 0).any(axis=1)).sum() + crossed)


def _is_tangled(points: np.ndarray) -> bool:
    """Loops that run the other way take off much of its area. A slip of the mouse does not."""
    polygon = shapely.Polygon(points)
    return not polygon.is_valid and polygon.area < 0.8 * shapely.make_valid(polygon).area


def _to_quad(points: np.ndarray) -> tuple[np.ndarray, bool]:
    """Four corners for any outline, and whether they enclose mostly background."""
    # Some tools close a ring by repeating its first point, and a double click repeats any.
    corners = points[(points != np.roll(points, -1, axis=0)).any(axis=1)]
    if len(corners) == 4:
        return corners, False
    if len(corners) < 3:
        return points[np.arange(4) % len(points)], False
    box = enclosing_boxes(corners[None])
    area = shapely.make_valid(shapely.Polygon(corners)).area
    return box_corners(box)[0], area < MIN_FILL * box[0, 2] * box[0, 3]


def to_quads(outlines: Sequence[Outline]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Clockwise quads, which of them are as written, and which are mostly background."""
    had_four = np.array([len(outline.points) == 4 for outline in outlines], bool)
    quads, loose = np.zeros((len(outlines), 4, 2)), np.zeros(len(outlines), bool)
    quads[had_four] = np.reshape([o.points for o in compress(outlines, had_four)], (-1, 4, 2))
    # Those that are still zero have repeated corners too.
    for index in np.flatnonzero((quads == quads[:, [1, 2, 3, 0]]).all(axis=2).any(axis=1)).tolist():
        quads[index], loose[index] = _to_quad(outlines[index].points)
    quads, untouched = tidy_quads(quads)
    return quads, untouched & had_four, loose


def make_sample(
    image: Path,
    outlines: Iterable[Outline],
    *,
    apply_exif: bool | None,
    size: tuple[int, int] = (0, 0),
) -> Sample:
    outlines = list(outlines)
    quads, as_written, loose = to_quads(outlines)
    marked = np.array([outline.ignored for outline in outlines], bool)
    directed = np.array([outline.directed for outline in outlines], bool)
    degenerate = is_degenerate(quads)
    texts = tuple(outline.text for outline in outlines)
    all_quads = all(len(outline.points) == 4 for outline in outlines)
    return Sample(
        image,
        quads,
        ignored=marked | degenerate | loose,
        directed=directed & as_written,
        apply_exif=apply_exif,
        size=size,
        degenerate=int((degenerate & ~marked).sum()),
        curved_indices=tuple(np.flatnonzero(loose & ~marked & ~degenerate).tolist()),
        polygons=() if all_quads else tuple(o.points.astype(np.float32) for o in outlines),
        texts=texts if any(texts) else (),
        twisted=_count_twisted(outlines),
    )
