"""Where data sets keep their pictures, relative to their labels."""

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from tfcrpn.data.files import children, is_folder
from tfcrpn.errors import InputError
from tfcrpn.images import SUFFIXES

# What folders of each kind have in their names.
PICTURES = re.compile(r"images?|imgs?|pictures?|photos?|train2014", re.IGNORECASE)
LABELS = re.compile(
    r"(?<![a-z])(gt|ann|txt)s?(?![a-z])|^box(es)?$|labels?|annotations?|ground.?truths?",
    re.IGNORECASE,
)
_SPLITS = re.compile(r"(?<![a-z])(train|test|val)(?:ing|id|idation)?(?![a-z])")


def splits_in(name: str) -> frozenset[str]:
    """Which of "train", "val" and "test" a file or folder name mentions."""
    return frozenset(_SPLITS.findall(name.lower()))


def unwrap(folder: Path) -> Path:
    """Steps into a folder that is all there is, as zips often wrap their contents in one."""
    inside = children(folder)
    return unwrap(inside[0]) if len(inside) == 1 and is_folder(inside[0]) else folder


def partner(folder: Path, own: re.Pattern[str], wanted: re.Pattern[str]) -> Path | None:
    """The other half of a set: train_gt for train_images, or labels/train for images/train."""
    for outer in (folder, folder.parent):
        if own.search(outer.stem) and (other := _sibling(outer, own, wanted)):
            for match in (other / folder.relative_to(outer), other):
                if is_folder(match):
                    return unwrap(match)
    return None


def _sibling(folder: Path, own: re.Pattern[str], wanted: re.Pattern[str]) -> Path | None:
    found = [
        other
        for other in children(folder.parent)
        if other.stem != folder.stem
        and wanted.search(other.stem)
        and splits_in(other.stem) == splits_in(folder.stem)
        and is_folder(other)
    ]
    namesakes = [other for other in found if wanted.sub("", other.stem) == own.sub("", folder.stem)]
    found = namesakes or found
    # A zip and the folder it was unpacked to count as one, and the folder sorts first.
    if len({other.stem for other in found}) > 1:
        raise InputError(
            f"{folder}: could belong with {' or '.join(other.name for other in found)}; "
            "put each set's pictures and labels in a folder of their own"
        )
    return found[0] if found else None


class Pictures:
    """Finds the pictures that labels speak of, without listing a folder again for each."""

    def __init__(self) -> None:
        self._in = functools.cache(_pictures_in)
        self._subfolders = functools.cache(_subfolders)
        self._partner = functools.cache(partner)

    def by_stem(self, labels: Path) -> Path:
        """The picture of a label file that is named after it, or else where it would be."""
        bare = re.sub("^(poly_)?gt_", "", labels.stem, flags=re.IGNORECASE)
        # CTW1500 describes 1001.jpg in 0001001.txt.
        stems = labels.stem, bare, re.sub(r"^000(?=1\d{3}$)", "", bare)
        for folder in self._beside(labels.parent):
            for stem in stems:
                if found := self._in(folder).get(stem.lower()):
                    return _only(found, labels)
        return labels.with_name(f"{bare}.jpg")

    def by_name(self, labels: Path, *names: str) -> Path:
        """The picture that the file `labels` calls by one of `names`, or else where it would be."""
        relatives = [Path(name.replace("\\", "/")) for name in names]
        for relative in relatives:
            for place in self._places(labels, relative):
                place = Path(os.path.normpath(place))
                if found := self._in(place.parent).get(place.name.lower()):
                    return place if place in found else _only(found, labels)
        return labels.parent / relatives[-1]

    def _beside(self, folder: Path) -> Iterator[Path]:
        yield folder
        yield from (path for path in self._subfolders(folder) if PICTURES.fullmatch(path.stem))
        if other := self._partner(folder, LABELS, PICTURES):
            yield other
        # Total-Text has Groundtruth/Polygon/Train beside Images/Train.
        elif other := self._partner(folder.parent, LABELS, PICTURES):
            yield other if other.name == folder.name else other / folder.name

    def _places(self, labels: Path, relative: Path) -> Iterator[Path]:
        for base in (labels.parent, labels.parent.parent):
            split = splits_in(str(labels.relative_to(base)))
            yield base / relative
            for folder in self._subfolders(base):
                holds_pictures = PICTURES.search(folder.stem) or labels.stem.endswith(folder.stem)
                # Splits often number their pictures alike, so another split's would seem to fit.
                if holds_pictures and (not split or splits_in(folder.stem) <= split):
                    yield folder / relative
                    yield folder / folder.stem / relative
                    # images/val2017 for instances_val2017.json, or CVAT's images/default
                    yield folder / labels.stem.rpartition("_")[2] / relative
            # Tools record the folder's name or its whole path, which a copy of the set then lacks.
            yield labels.parent / relative.name


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in children(folder) if path.suffix.lower() == ".zip" or is_folder(path)]


def _pictures_in(folder: Path) -> dict[str, list[Path]]:
    """By name and by stem, in lower case, as labels made on Windows may differ in case."""
    pictures: dict[str, list[Path]] = {}
    for path in children(folder):
        if path.suffix.lower() in SUFFIXES:
            for key in (path.name, path.stem):
                pictures.setdefault(key.lower(), []).append(path)
    return pictures


def _only(found: list[Path], labels: Path) -> Path:
    if len(found) > 1:
        raise InputError(f"{labels}: could describe {' or '.join(path.name for path in found)}")
    return found[0]
