"""Outlines of run-length masks, which brush tools write."""

from collections.abc import Sequence

import numpy as np
import shapely

from tfcrpn.images.pixels import check_size


def mask_outline(runs: Sequence[int], width: int, height: int) -> np.ndarray:
    """(P, 2) points round a mask. Its runs go along the rows, and the first is background."""
    check_size(width, height)
    if min(runs, default=0) < 0 or sum(runs) > width * height:
        raise ValueError(f"a mask's runs do not fit its size of {width} by {height}")
    if not any(runs[1::2]):
        return np.zeros((1, 2))
    # Cut at the end of each row, every run is a box one pixel high.
    ends = np.cumsum(runs)
    cuts = np.union1d(ends, np.arange(0, ends[-1], width))
    filled = np.searchsorted(ends, cuts[:-1], side="right") % 2 == 1
    top, left = np.divmod(cuts[:-1][filled], width)
    shape = shapely.union_all(shapely.box(left, top, left + np.diff(cuts)[filled], top + 1))
    whole = shape if isinstance(shape, shapely.Polygon) else shape.convex_hull
    return shapely.get_coordinates(whole.exterior.simplify(0))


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
