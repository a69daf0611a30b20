"""docTR: labels.json maps each picture's name to its polygons, or to polygons by class."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from tfcrpn.data.exif import header_if_turned
from tfcrpn.data.files import blame
from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import Outline, make_sample
from tfcrpn.data.samples import Sample

_Polygons = list[list[tuple[float, float]]]


class _Image(msgspec.Struct):
    polygons: _Polygons | dict[str, _Polygons]
    img_dimensions: tuple[float, ...] = ()  # height and width

    def outlines(self) -> list[Outline]:
        classes = self.polygons.values() if isinstance(self.polygons, dict) else [self.polygons]
        return [Outline(points) for polygons in classes for points in polygons]


def matches(document: dict[str, Any]) -> bool:
    return any(isinstance(entry, dict) and "polygons" in entry for entry in document.values())


def read(document: dict[str, Any], path: Path, pictures: Pictures) -> list[Sample]:
    samples = []
    for name, entry in document.items():
        with blame(f"{path}, {name}"):
            image = msgspec.convert(entry, _Image, strict=False)
            outlines = image.outlines()
        found, size = pictures.by_name(path, name), (0, 0)
        # docTR never checks the size, so it is trusted only to tell a photo's frame.
        if header := header_if_turned(found):
            stated = image.img_dimensions[1::-1]
            size = next((each for each in (header.stored, header.turned) if each == stated), size)
        sample = make_sample(found, outlines, apply_exif=None, size=size)
        samples.append(replace(sample, twisted=0))  # its corners may come in any order
    return samples
