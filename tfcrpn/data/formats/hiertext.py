"""HierText: one JSON document for each split, of paragraphs, their lines, and their words."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import Outline, make_sample
from tfcrpn.data.samples import Sample

UNITS = ("words", "lines")


class _Word(msgspec.Struct):
    vertices: list[tuple[float, float]]
    text: str = ""
    legible: bool = True

    def outline(self) -> Outline:
        return Outline(self.vertices, not self.legible, text=self.text)


class _Line(_Word):
    words: list[_Word] = []


class _Paragraph(_Word):
    lines: list[_Line] = []


class _Image(msgspec.Struct):
    image_id: str
    paragraphs: list[_Paragraph]
    image_width: int = 0
    image_height: int = 0

    def outlines(self, unit: str) -> Iterator[Outline]:
        for paragraph in self.paragraphs:
            if not paragraph.lines:  # text too small or blurred to be divided
                yield Outline(paragraph.vertices, ignored=True)
            for line in paragraph.lines:
                if unit == "lines":
                    yield line.outline()
                elif line.words:
                    yield from map(_Word.outline, line.words)
                else:
                    yield Outline(line.vertices, ignored=True)


class _File(msgspec.Struct):
    annotations: list[_Image]


def matches(document: dict[str, Any]) -> bool:
    match document.get("annotations"):
        case [{"paragraphs": _}, *_]:
            return True
    return False


def read(document: dict[str, Any], path: Path, pictures: Pictures, unit: str) -> list[Sample]:
    if unit not in ("", *UNITS):
        raise ValueError(f"expected #words or #lines, got #{unit}")
    return [
        make_sample(
            pictures.by_name(path, f"{image.image_id}.jpg"),
            image.outlines(unit),
            apply_exif=False,
            size=(image.image_width, image.image_height),
        )
        for image in msgspec.convert(document, _File, strict=False).annotations
    ]
