"""MMOCR 1.x: one JSON file with a `data_list`. Version 0.x wrote COCO JSON."""

from pathlib import Path
from typing import Any

import msgspec

from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import Outline, make_sample, upright
from tfcrpn.data.samples import Sample


class _Instance(msgspec.Struct):
    polygon: tuple[float, ...] = ()
    bbox: tuple[float, float, float, float] | None = None
    ignore: bool = False
    text: str | None = None

    def outline(self) -> Outline:
        points = upright(*self.bbox) if self.bbox and not self.polygon else self.polygon
        return Outline(points, self.ignore, text=self.text or "")


class _Image(msgspec.Struct):
    img_path: str
    instances: list[_Instance]
    width: int = 0
    height: int = 0


class _File(msgspec.Struct):
    data_list: list[_Image]


def matches(document: dict[str, Any]) -> bool:
    return "data_list" in document


def read(document: dict[str, Any], path: Path, pictures: Pictures) -> list[Sample]:
    return [
        make_sample(
            pictures.by_name(path, image.img_path),
            map(_Instance.outline, image.instances),
            apply_exif=None,
            size=(image.width, image.height),
        )
        for image in msgspec.convert(document, _File, strict=False).data_list
    ]
