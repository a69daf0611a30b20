"""PaddleOCR and PPOCRLabel: a row for each picture, with its name, a tab and a JSON list."""

import json
import re
from pathlib import Path

import msgspec
import numpy as np

from tfcrpn.data.files import is_file, read_rows
from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import MODEL_LABELLED, Outline, make_sample
from tfcrpn.data.samples import Sample

# Editors turn the tab into spaces.
ROW = re.compile(r"(.*?\.\w+)\s+(\[\s*(?:\{.*|\]))")
FILE_NAME = "Label.txt"
# On closing, PPOCRLabel drops unchecked pictures from Label.txt. It keeps those in this file.
CACHE_NAME = "Cache.cach"
_UNTYPED = "TEMPORARY"  # PPOCRLabel's word for text that nobody has typed yet


class _Word(msgspec.Struct):
    points: list[tuple[float, float]]
    transcription: str | int | float | None = None
    difficult: bool = False
    directed: bool = False  # ours: the first corner is the text's top-left

    def outline(self, directed: bool) -> Outline:
        text = "" if self.transcription in (None, _UNTYPED, "*") else str(self.transcription)
        ignored = self.difficult or self.transcription == "*"
        return Outline(self.points, ignored, directed or self.directed, text)


def read(path: Path, pictures: Pictures, directed: bool) -> list[Sample]:
    def parse(row: str) -> Sample:
        if not (match := ROW.fullmatch(row)):
            raise ValueError(f"expected a picture's name, a tab and a JSON list, got {row[:80]!r}")
        words = msgspec.json.decode(match[2], type=list[_Word], strict=False)
        # PPOCRLabel's "scans/a.jpg" is beside scans/Label.txt, even if there is a scans/scans.
        image = path.parent / match[1].removeprefix(f"{path.parent.name}/")
        if not (path.name == FILE_NAME and match[1] == _key(image) and is_file(image)):
            image = pictures.by_name(path, match[1])
        return make_sample(image, (word.outline(directed) for word in words), apply_exif=True)

    return list(read_rows(path, parse))


def append(image: Path, quads: np.ndarray, scores: np.ndarray) -> None:
    """Adds a model's labels to the files beside `image`, where PPOCRLabel looks for them."""
    words = [
        {
            "transcription": _UNTYPED,
            "points": quad,
            "difficult": False,
            "directed": True,
            "score": round(score, 4),
            "source": MODEL_LABELLED,
        }
        for quad, score in zip(np.rint(quads).astype(int).tolist(), scores.tolist(), strict=True)
    ]
    for name in (FILE_NAME, CACHE_NAME):
        with image.with_name(name).open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{_key(image.resolve())}\t{json.dumps(words)}\n")


def _key(image: Path) -> str:
    return f"{image.parent.name}/{image.name}"
