"""LabelMe and X-AnyLabeling: a JSON file for each picture, with a list of `shapes`."""

import json
import math
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tfcrpn.data.files import is_file
from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import MODEL_LABELLED, UNREADABLE, Outline, make_sample, upright
from tfcrpn.data.samples import Sample

_DIRECTED = "directed"  # a shape's flag: its first corner is the text's top-left


class _Shape(msgspec.Struct):
    points: list[tuple[float, float]]
    shape_type: str | None = None
    label: str | float | None = None
    description: str | int | float | None = None  # where X-AnyLabeling keeps the transcription
    difficult: bool | None = None
    flags: dict[str, Any] | None = None

    def outline(self, directed: bool) -> Outline:
        flags = self.flags or {}
        flagged = flags.get("difficult") or flags.get("ignore")
        ignored = bool(self.difficult or flagged or self.label == UNREADABLE)
        text = str(self.description or "")
        match self.shape_type, self.points:
            case "rectangle" | "mask", [(x1, y1), (x2, y2)]:
                box = upright(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))
            case "circle", [(x, y), on_rim]:
                radius = math.dist((x, y), on_rim)
                box = upright(x - radius, y - radius, x + radius, y + radius)
            case _:
                # A rectangle starts at the picture's top-left, whichever way its text reads.
                directed = flags.get(_DIRECTED, directed) and self.shape_type != "rectangle"
                return Outline(self.points, ignored, bool(directed), text)
        return Outline(box, ignored, text=text)


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_width: int | None = None
    image_height: int | None = None


def matches(document: dict[str, Any]) -> bool:
    return "shapes" in document


def read(document: dict[str, Any], path: Path, pictures: Pictures, directed: bool) -> list[Sample]:
    file = msgspec.convert(document, _File, strict=False)
    # The stem comes first, as `imagePath` goes stale when files are renamed in pairs.
    image = pictures.by_stem(path)
    if file.image_path and not is_file(image):
        image = pictures.by_name(path, file.image_path)
    size = file.image_width or 0, file.image_height or 0
    # LabelMe turns photos. X-AnyLabeling, which adds `difficult`, does so in some versions only.
    apply_exif = True if all(shape.difficult is None for shape in file.shapes) else None
    outlines = (shape.outline(directed) for shape in file.shapes)
    return [make_sample(image, outlines, apply_exif=apply_exif, size=size)]


def write(image: Path, quads: np.ndarray, scores: np.ndarray, width: int, height: int) -> None:
    """Saves a model's labels beside `image`."""
    shapes = [
        {
            "label": "text",
            "points": quad,
            "group_id": None,
            "shape_type": "polygon",
            "flags": {_DIRECTED: True},
            "score": round(score, 4),
        }
        for quad, score in zip(quads.astype(float).round(1).tolist(), scores.tolist(), strict=True)
    ]
    document = {
        "version": "5.0.0",
        "flags": {MODEL_LABELLED: True},
        "shapes": shapes,
        "imagePath": image.name,
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
    }
    image.with_suffix(".json").write_text(json.dumps(document) + "\n")
