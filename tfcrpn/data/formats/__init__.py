"""Reading data sets as they are distributed. Each format has a module of its own."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from tfcrpn.data.choices import CHOICES
from tfcrpn.data.exif import settle_frames
from tfcrpn.data.files import is_file, is_folder, walk, warn_of
from tfcrpn.data.formats import paddleocr, synthtext
from tfcrpn.data.formats.reader import JSON_SUFFIXES, LABEL_SUFFIXES, Reader
from tfcrpn.data.layout import LABELS, PICTURES, partner, splits_in, unwrap
from tfcrpn.data.samples import Sample
from tfcrpn.errors import InputError, UsageError
from tfcrpn.images import SUFFIXES

# Labelling tools' own records.
_TOOL_FILES = ("fileState.txt", "rec_gt.txt", "classes.txt", "notes.json")
_LINES = "Lines.txt"  # the lines of the words in the Label.txt beside it


def read_dataset(path: str | os.PathLike[str], read_as: Collection[str] = ()) -> Sequence[Sample]:
    """The samples of a folder, zip or label file, in whichever format it is.

    `read_as` holds names from `CHOICES`, which settle what the files leave open. No picture is
    decoded until `Sample.read` is called, and only YOLO's need exist before that.
    """
    if not set(read_as) <= CHOICES.keys():
        raise UsageError(f"read_as takes a list of {', '.join(CHOICES)}; got {read_as!r}")
    path = Path(os.path.normpath(Path(path).absolute()))
    file, _, part = str(path).rpartition("#")
    if is_folder(path):
        samples = _read_folder(path, read_as)
    elif file.lower().endswith(JSON_SUFFIXES):
        samples = Reader([], read_as).read(Path(file), named=True, part=part)
    else:
        samples = Reader([path], read_as).read(path, named=True)
    if not samples:
        raise InputError(
            f"{path}: found no labels in a known format; give the label file, "
            "or the folder or zip that holds the labels"
        )
    return settle_frames(samples, read_as) if isinstance(samples, list) else samples


def _read_folder(folder: Path, read_as: Collection[str]) -> Sequence[Sample] | None:
    if is_file(matrix := unwrap(folder) / "gt.mat"):
        return synthtext.read(matrix)  # without listing its 858,750 pictures
    files = list(walk(folder))
    samples = _read_files(files, folder, read_as)
    if not samples and (labels := partner(unwrap(folder), PICTURES, LABELS)):
        samples = _read_files(list(walk(labels)), labels, read_as)
        # These labels may describe other folders too, but a picture that is lost must be reported.
        samples = [s for s in samples if s.image.is_relative_to(folder) or not is_file(s.image)]
    labelled = {sample.image for sample in samples}
    bare = [file for file in files if file.suffix.lower() in SUFFIXES and file not in labelled]
    if samples:
        warn_of("Left out for having no labels", bare)
    return samples


def _read_files(files: list[Path], folder: Path, read_as: Collection[str]) -> list[Sample]:
    samples: list[Sample] = []
    others: list[Path] = []
    described_by: dict[Path, Path] = {}
    splits: dict[frozenset[str], Path] = {}
    reader = Reader(files, read_as)
    for file in files:
        if not file.name.lower().endswith(LABEL_SUFFIXES) or file.name in _TOOL_FILES:
            continue
        if file.name == _LINES and is_file(file.with_name(paddleocr.FILE_NAME)):
            continue
        if (found := reader.read(file)) is None:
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
