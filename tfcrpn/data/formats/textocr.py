"""TextOCR: a JSON file for each split, laid out as COCO-Text's is, with `points` for each word."""

from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from tfcrpn.data.formats import coco
from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import UNREADABLE, Outline, make_sample
from tfcrpn.data.samples import Sample


class _Word(coco.Annotation):
    points: tuple[float, ...]
    utf8_string: str = ""

    def outline(self) -> Outline:
        return Outline(
            self.points, text=UNREADABLE if self.utf8_string == "." else self.utf8_string
        )


class _File(msgspec.Struct):
    imgs: dict[str, coco.Image]
    anns: dict[str, _Word]


def matches(document: dict[str, Any]) -> bool:
    words = document.get("anns")
    first = next(iter(words.values()), None) if isinstance(words, dict) else None
    return "imgs" in document and isinstance(first, dict) and "points" in first


def read(document: dict[str, Any], path: Path, pictures: Pictures) -> list[Sample]:
    file = msgspec.convert(document, _File, strict=False)
    samples = []
    for image, outlines in coco.join(list(file.imgs.values()), file.anns.values()):
        # The labels of both splits say "train/", where the download has this.
        unpacked = f"train_images/{PurePosixPath(image.file_name).name}"
        found = pictures.by_name(path, unpacked, f"train_val_images/{unpacked}", image.file_name)
        samples.append(make_sample(found, outlines, apply_exif=False, size=image.size))
    return samples
