"""PaddleOCR and PPOCRLabel: a row for each picture, with its name, a tab and a JSON list."""

import re
from pathlib import Path

import msgspec

from tfcrpn.data.files import read_rows
from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import UNREADABLE, Outline, make_sample
from tfcrpn.data.samples import Sample

# Editors turn the tab into spaces.
ROW = re.compile(r"(.*?\.\w+)\s+(\[\s*(?:\{.*|\]))")


class _Word(msgspec.Struct):
    points: list[tuple[float, float]]
    transcription: str | float | None = None
    difficult: bool = False
    directed: bool = False  # written by `tfcrpn synth`

    def outline(self) -> Outline:
        ignored = self.difficult or self.transcription in (UNREADABLE, "*")
        return Outline(self.points, ignored, self.directed)


def read(path: Path, pictures: Pictures) -> list[Sample]:
    def parse(row: str) -> Sample:
        if not (match := ROW.fullmatch(row)):
            raise ValueError(f"expected a picture's name, a tab and a JSON list, got {row[:80]!r}")
        words = msgspec.json.decode(match[2], type=list[_Word], strict=False)
        image = pictures.by_name(path, match[1])
        return make_sample(image, map(_Word.outline, words), apply_exif=True)

    return list(read_rows(path, parse))
