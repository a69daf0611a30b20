"""FUNSD: a JSON file for each picture, whose `form` lists entities and their words."""

from pathlib import Path
from typing import Any

import msgspec

from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import UNREADABLE, Outline, make_sample, upright
from tfcrpn.data.samples import Sample


class _Word(msgspec.Struct):
    box: tuple[float, float, float, float]
    text: str


class _Entity(msgspec.Struct):
    words: list[_Word]


class _File(msgspec.Struct):
    form: list[_Entity]


def matches(document: dict[str, Any]) -> bool:
    return isinstance(document.get("form"), list)


def read(document: dict[str, Any], path: Path, pictures: Pictures) -> list[Sample]:
    outlines = (
        Outline(upright(*word.box), text=word.text or UNREADABLE)
        for entity in msgspec.convert(document, _File, strict=False).form
        for word in entity.words
    )
    return [make_sample(pictures.by_stem(path), outlines, apply_exif=False)]
