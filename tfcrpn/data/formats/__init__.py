"""Reading data sets as they are distributed. Each format has a module of its own."""

import json
import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from tfcrpn.data.files import blame, is_file, is_folder, read_lines, read_text, walk, warn_of
from tfcrpn.data.formats import (
    coco,
    coco_text,
    doctr,
    icdar,
    labelme,
    mmocr,
    paddleocr,
    synthtext,
    td500,
)
from tfcrpn.data.layout import LABELS, PICTURES, Pictures, partner, splits_in, unwrap
from tfcrpn.data.samples import Sample
from tfcrpn.errors import InputError
from tfcrpn.images import SUFFIXES

_LABEL_SUFFIXES = (".txt", ".gt", ".json")
_TOOL_FILES = ("fileState.txt", "rec_gt.txt", "classes.txt")  # labelling tools' own records
_LINES = "Lines.txt"  # the lines of the words in the Label.txt beside it


def read_dataset(path: str | os.PathLike[str]) -> Sequence[Sample]:
    """The samples of a folder, zip or label file, in whichever format it is.

    No picture is opened, and none need exist, until `Sample.read` is called.
    """
    path, pictures = Path(os.path.normpath(Path(path).absolute())), Pictures()
    if is_folder(path):
        samples = _read_folder(path, pictures)
    elif path.suffix.lower().startswith(".json#"):
        file, _, subset = str(path).rpartition("#")
        samples = _read_json(Path(file), pictures, subset)
    else:
        samples = _read_file(path, pictures, named=True)
    if not samples:
        raise InputError(
            f"{path}: found no labels in a known format; give the label file, "
            "or the folder or zip that holds the labels"
        )
    return samples


def _read_folder(folder: Path, pictures: Pictures) -> Sequence[Sample] | None:
    if is_file(matrix := unwrap(folder) / "gt.mat"):
        return synthtext.read(matrix)  # without listing its 858,750 pictures
    files = list(walk(folder))
    samples = _read_files(files, folder, pictures)
    if not samples and (labels := partner(unwrap(folder), PICTURES, LABELS)):
        samples = _read_files(list(walk(labels)), labels, pictures)
        # These labels may describe other folders too, but a picture that is lost must be reported.
        samples = [s for s in samples if s.image.is_relative_to(folder) or not is_file(s.image)]
    labelled = {sample.image for sample in samples}
    bare = [file for file in files if file.suffix.lower() in SUFFIXES and file not in labelled]
    if samples:
        warn_of("Left out for having no labels", bare)
    return samples


def _read_files(files: list[Path], folder: Path, pictures: Pictures) -> list[Sample]:
    samples: list[Sample] = []
    others: list[Path] = []
    described_by: dict[Path, Path] = {}
    splits: dict[frozenset[str], Path] = {}
    for file in files:
        if file.suffix.lower() not in _LABEL_SUFFIXES or file.name in _TOOL_FILES:
            continue
        if file.name == _LINES and is_file(file.with_name(paddleocr.FILE_NAME)):
            continue
        if (found := _read_file(file, pictures)) is None:
            others.append(file)
            continue
        # A file for one picture is named after the picture, which says nothing of its split.
        place = (file if len(found) > 1 else file.parent).relative_to(folder)
        if split := splits_in(str(place)):
            splits.setdefault(split, place)
        if len(splits) > 1:
            choices = " and ".join(map(str, splits.values()))
            raise InputError(f"{folder}: holds several splits, such as {choices}; give one of them")
        for sample in found:
            if (first := described_by.setdefault(sample.image, file)) != file:
                raise InputError(f"{first} and {file} both describe {sample.name}; give only one")
        samples += found
    warn_of("Left out for not being labels", others)
    return samples


def _read_file(path: Path, pictures: Pictures, named: bool = False) -> Sequence[Sample] | None:
    """None for a file that is not labels. One that should be, and is not, raises an error."""
    match path.suffix.lower():
        case ".mat":
            return synthtext.read(path)
        case ".gt":
            return td500.read(path, pictures)
        case ".json":
            return _read_json(path, pictures)
    first_lines = islice(filter(bytes.strip, read_lines(path)), 100)
    rows = [line.decode("utf-8-sig", "replace").strip() for line in first_lines]
    if any(map(paddleocr.ROW.fullmatch, rows)) or path.name == paddleocr.FILE_NAME:
        return paddleocr.read(path, pictures)
    if path.suffix.lower() == ".txt" and (
        named
        or path.name.lower().startswith("gt_")
        or not any(rows)  # a picture without text
        or any(map(icdar.is_row, rows))
        or is_file(pictures.by_stem(path))
    ):
        return icdar.read(path, pictures)
    return None


def _read_json(path: Path, pictures: Pictures, subset: str = "") -> list[Sample] | None:
    with blame(path):
        document = json.loads(read_text(path))
        if not isinstance(document, dict):
            return None
        if coco_text.matches(document):
            return coco_text.read(document, path, pictures, subset)
        if subset:
            raise ValueError(f"only COCO-Text has sets to choose from; leave out #{subset}")
        for reader in (labelme, mmocr, coco, doctr):
            if reader.matches(document):
                return reader.read(document, path, pictures)
    return None
