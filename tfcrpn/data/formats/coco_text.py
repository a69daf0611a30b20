"""COCO-Text 1.4 and 2: one JSON file for its training, validation and test sets together."""

from pathlib import Path
from typing import Any

import msgspec

from tfcrpn.data.formats import coco
from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import Outline, make_sample, upright_by_size
from tfcrpn.data.samples import Sample


class _Word(coco.Annotation):
    bbox: tuple[float, float, float, float]
    legibility: str
    mask: tuple[float, ...] = ()  # version 2
    polygon: tuple[float, ...] = ()  # version 1.4
    utf8_string: str | None = None

    def outline(self) -> Outline:
        points = self.mask or self.polygon or upright_by_size(*self.bbox)
        return Outline(points, self.legibility != "legible", text=self.utf8_string or "")


class _File(msgspec.Struct):
    imgs: dict[str, coco.Image]
    anns: dict[str, _Word]


def matches(document: dict[str, Any]) -> bool:
    return "imgs" in document and "anns" in document


def read(document: dict[str, Any], path: Path, pictures: Pictures, subset: str) -> list[Sample]:
    file = msgspec.convert(document, _File, strict=False)
    sets = sorted({image.set for image in file.imgs.values()})
    if subset not in sets and (subset or len(sets) > 1):
        raise ValueError(f"name a set: {' or '.join(f'{path.name}#{name}' for name in sets)}")
    return [
        make_sample(
            pictures.by_name(path, image.file_name), words, apply_exif=False, size=image.size
        )
        for image, words in coco.join(list(file.imgs.values()), file.anns.values())
        if subset in ("", image.set)
    ]
