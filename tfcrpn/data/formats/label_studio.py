"""Label Studio's JSON export: a list of tasks, with regions in percent of the picture's size."""

import re
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec
import numpy as np

from tfcrpn.data.files import blame, warn_of
from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import UNREADABLE, Outline, make_sample, turned_box
from tfcrpn.data.samples import Sample
from tfcrpn.images import SUFFIXES


class _Result(msgspec.Struct):
    id: str | int | None = None
    value: dict[str, Any] = {}
    original_width: int = 0
    original_height: int = 0


class _Annotation(msgspec.Struct):
    result: list[_Result]
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None


class _Task(msgspec.Struct):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


class _Region(msgspec.Struct):
    x: float = np.nan
    y: float = np.nan
    width: float | None = None
    height: float = np.nan
    across: float | None = msgspec.field(default=None, name="radiusX")
    down: float = msgspec.field(default=np.nan, name="radiusY")
    rotation: float = 0
    points: list[tuple[float, float]] = []

    def in_pixels(self, size: tuple[int, int]) -> np.ndarray:
        percent = np.divide(size, 100)
        x, y = percent * (self.x, self.y)
        if self.points:
            return percent * self.points
        if self.width is not None:
            # x and y are where the top-left corner is after the turn.
            width, height = percent * (self.width, self.height)
            corners = turned_box(0, 0, width, height, self.rotation)
            return corners - corners[0] + (x, y)
        if self.across is not None:
            across, down = percent * (self.across, self.down)
            return turned_box(x - across, y - down, 2 * across, 2 * down, self.rotation)
        raise ValueError("only rectangles, polygons and ellipses are read, not brushes or points")


def matches(document: list[Any]) -> bool:
    match document:
        case [{"data": dict(), "annotations": list()}, *_]:
            return True
        case [{"annotation_id": _, "annotator": _}, *_]:
            raise ValueError("is Label Studio's JSON-MIN; export the project as JSON")
    return False


def read(document: list[Any], path: Path, pictures: Pictures) -> list[Sample]:
    samples, unfinished = [], []
    for task in msgspec.convert(document, list[_Task], strict=False):
        names = _picture_names(task)
        if not (done := [each for each in task.annotations if not each.was_cancelled]):
            unfinished.append(names[0])
            continue
        final = max(reversed(done), key=lambda each: (each.ground_truth, each.updated_at or ""))
        with blame(f"{path}, {names[0]}"):
            outlines, size = _regions(final.result)
        image = pictures.by_name(path, *names)
        samples.append(make_sample(image, outlines, apply_exif=True, size=size))
    warn_of("Left out for being skipped or not yet labelled", unfinished)
    return samples


def _picture_names(task: _Task) -> list[str]:
    """What the task's picture may be called here. An upload gets eight hex digits in front."""
    addresses = (urlsplit(value) for value in task.data.values() if isinstance(value, str))
    paths = {parse_qs(each.query).get("d", [unquote(each.path)])[0] for each in addresses}
    found = [PurePosixPath(each) for each in paths if Path(each).suffix.lower() in SUFFIXES]
    if len({each.name for each in found}) != 1:
        raise ValueError(f"expected one picture in each task, got {str(task.data)[:80]}")
    longest = max(found, key=lambda each: len(each.parts))
    return [str(longest).lstrip("/"), longest.name, re.sub("^[0-9a-f]{8}-", "", longest.name)]


def _regions(results: list[_Result]) -> tuple[list[Outline], tuple[int, int]]:
    """A region's shape, class and transcription are separate results with one id."""
    values: dict[object, dict[str, Any]] = {}
    for index, result in enumerate(results):
        values.setdefault(result.id or (index,), {}).update(result.value)
    size = max(((r.original_width, r.original_height) for r in results), default=(0, 0))
    outlines = []
    for value in values.values():
        if not value.keys() & {"x", "points", "rle"}:
            continue  # a choice or a note about the whole picture
        if not all(size):
            raise ValueError("its regions lack original_width and original_height")
        words = {key: each for key, each in value.items() if isinstance(each, list)}
        marked = any(UNREADABLE in each for key, each in words.items() if key.endswith("labels"))
        points = msgspec.convert(value, _Region, strict=False).in_pixels(size)
        outlines.append(Outline(points, marked, text=" ".join(map(str, words.get("text", ())))))
    return outlines, size
