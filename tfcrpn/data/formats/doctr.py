"""docTR: labels.json maps each picture's name to its polygons, or to polygons by class."""

from pathlib import Path
from typing import Any

import msgspec

from tfcrpn.data.files import blame
from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import Outline, make_sample
from tfcrpn.data.samples import Sample

_Polygons = list[list[tuple[float, float]]]


class _Image(msgspec.Struct):
    polygons: _Polygons | dict[str, _Polygons]

    def outlines(self) -> list[Outline]:
        classes = self.polygons.values() if isinstance(self.polygons, dict) else [self.polygons]
        return [Outline(points) for polygons in classes for points in polygons]


def matches(document: dict[str, Any]) -> bool:
    return any(isinstance(entry, dict) and "polygons" in entry for entry in document.values())


def read(document: dict[str, Any], path: Path, pictures: Pictures) -> list[Sample]:
    samples = []
    for name, entry in document.items():
        with blame(f"{path}, {name}"):
            outlines = msgspec.convert(entry, _Image, strict=False).outlines()
        samples.append(make_sample(pictures.by_name(path, name), outlines, apply_exif=False))
    return samples
