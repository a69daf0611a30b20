"""COCO JSON: one file, with a list of pictures and a list of annotations that point at them."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from numpy.typing import ArrayLike

from tfcrpn.data.exif import header_if_turned
from tfcrpn.data.formats import cvat
from tfcrpn.data.layout import Pictures
from tfcrpn.data.masks import mask_outline, unpack_runs
from tfcrpn.data.outlines import Outline, make_sample, turned_box
from tfcrpn.data.samples import Sample


class Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None
    set: str = ""  # COCO-Text's

    @property
    def size(self) -> tuple[int, int]:
        return self.width or 0, self.height or 0


class Annotation(msgspec.Struct):
    image_id: int | str

    def outline(self) -> Outline:
        raise NotImplementedError


class _Mask(msgspec.Struct):
    counts: list[int] | str = ""
    size: tuple[int, int] | None = None  # height and width


class _Object(Annotation):
    segmentation: list[list[float]] | _Mask | None = None
    bbox: tuple[float, ...] = ()
    iscrowd: bool | float | None = None
    ignore: bool | float | None = None
    text: Any = None
    attributes: Any = None  # CVAT's are a dictionary

    def outline(self) -> Outline:
        attributes = self.attributes if isinstance(self.attributes, dict) else {}
        # CVAT calls every mask a crowd, and gives every shape this attribute.
        is_brushed = isinstance(self.segmentation, _Mask) and "occluded" in attributes
        ignored = bool(self.ignore or (self.iscrowd and not is_brushed))
        points = self._points(float(attributes.get("rotation") or 0))
        return cvat.outline_with(points, {"text": self.text} | attributes, ignored)

    def _points(self, degrees: float) -> ArrayLike:
        match self.segmentation, self.bbox:
            case _Mask(counts=counts, size=(height, width)), _:
                runs = unpack_runs(counts) if isinstance(counts, str) else counts
                return mask_outline(runs, height, width)[:, ::-1]  # COCO's runs go down columns
            case list(parts), _ if any(parts):
                return [value for part in parts for value in part]
            case _, (left, top, width, height):
                return turned_box(left, top, width, height, degrees)
        raise ValueError(f"an annotation of image {self.image_id} has no polygon and no bbox")


class _File(msgspec.Struct):
    images: list[Image]
    annotations: list[_Object]


def matches(document: dict[str, Any]) -> bool:
    return "images" in document and "annotations" in document


def read(document: dict[str, Any], path: Path, pictures: Pictures) -> list[Sample]:
    file = msgspec.convert(document, _File, strict=False)
    by_label_studio = (
        path.name == "result.json"
        or "Label Studio" in str(document.get("info"))
        or all(each.ignore is not None for each in file.annotations)
    )
    samples = []
    for image, outlines in join(file.images, file.annotations):
        found, size = pictures.by_name(path, image.file_name), image.size
        # It may state the stored size beside labels that were drawn on the turned picture.
        if by_label_studio and (header := header_if_turned(found)) and header.stored == size:
            size = 0, 0
        samples.append(make_sample(found, outlines, apply_exif=None, size=size))
    return samples


def join(
    images: Sequence[Image], annotations: Iterable[Annotation]
) -> Iterator[tuple[Image, Iterator[Outline]]]:
    """Each picture, with the outlines of the annotations that point at it."""
    groups: dict[str, list[Annotation]] = {str(image.id): [] for image in images}
    if len(groups) < len(images):
        raise ValueError("several images have the same id")
    for annotation in annotations:
        if (group := groups.get(str(annotation.image_id))) is None:
            raise ValueError(
                f"an annotation is for image {annotation.image_id}, which is not listed"
            )
        group.append(annotation)
    for image in images:
        yield image, (annotation.outline() for annotation in groups[str(image.id)])
