"""COCO JSON: one file, with a list of pictures and a list of annotations that point at them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from tfcrpn.data.layout import Pictures
from tfcrpn.data.outlines import Outline, make_sample, upright_by_size
from tfcrpn.data.samples import Sample


class Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: int = 0
    height: int = 0
    set: str = ""  # COCO-Text's


class Annotation(msgspec.Struct):
    image_id: int | str

    def outline(self) -> Outline:
        raise NotImplementedError


class _Object(Annotation):
    segmentation: list[list[float]] | dict[str, Any] | None = None
    bbox: tuple[float, ...] = ()
    iscrowd: bool | float = False
    ignore: bool | float = False

    def outline(self) -> Outline:
        # A dictionary is a run-length mask, for which the box will do.
        parts = self.segmentation if isinstance(self.segmentation, list) else []
        points = [value for part in parts for value in part]
        if not points and len(self.bbox) != 4:
            raise ValueError(f"an annotation of image {self.image_id} has no polygon and no bbox")
        return Outline(points or upright_by_size(*self.bbox), bool(self.iscrowd or self.ignore))


class _File(msgspec.Struct):
    images: list[Image]
    annotations: list[_Object]


def matches(document: dict[str, Any]) -> bool:
    return "images" in document and "annotations" in document


def read(document: dict[str, Any], path: Path, pictures: Pictures) -> list[Sample]:
    file = msgspec.convert(document, _File, strict=False)
    return join(file.images, file.annotations, path, pictures)


def join(
    images: Sequence[Image],
    annotations: Iterable[Annotation],
    path: Path,
    pictures: Pictures,
    subset: str = "",
) -> list[Sample]:
    """Gives each picture, or each in the set `subset`, the annotations that point at it."""
    groups: dict[str, list[Annotation]] = {str(image.id): [] for image in images}
    if len(groups) < len(images):
        raise ValueError("several images have the same id")
    for annotation in annotations:
        if (group := groups.get(str(annotation.image_id))) is None:
            raise ValueError(
                f"an annotation is for image {annotation.image_id}, which is not listed"
            )
        group.append(annotation)
    return [
        make_sample(
            pictures.by_name(path, image.file_name),
            (annotation.outline() for annotation in groups[str(image.id)]),
            apply_exif=False,
            size=(image.width, image.height),
        )
        for image in images
        if subset in ("", image.set)
    ]
