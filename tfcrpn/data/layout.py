"""Where data sets keep their pictures, relative to their labels."""

import functools
import os
import re
from pathlib import Path

from tfcrpn.data.files import children, is_folder
from tfcrpn.errors import InputError
from tfcrpn.images import SUFFIXES

PICTURES = re.compile(r"images?|imgs?|pictures?|photos?|train2014", re.IGNORECASE)
LABELS = re.compile(r"(?<![a-z])gts?(?![a-z])|labels?|annotations?|ground.?truth", re.IGNORECASE)
_SPLITS = re.compile(r"(?<![a-z])(train|test|val)(?:ing|id|idation)?(?![a-z])")


def splits_in(name: str) -> frozenset[str]:
    """Which of "train", "val" and "test" a file or folder name mentions."""
    return frozenset(_SPLITS.findall(name.lower()))


def partner(folder: Path, own: re.Pattern[str], wanted: re.Pattern[str]) -> Path | None:
    """The folder or zip beside `folder` with the other half of its set: train_gt, train_images."""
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
    """Finds the pictures that labels speak of. Each folder is listed once."""

    def __init__(self) -> None:
        self._in = functools.cache(self._pictures_in)
        self._beside = functools.cache(self._folders_beside)
        self._around = functools.cache(self._folders_around)

    def by_stem(self, labels: Path) -> Path:
        """The picture of a label file that is named after it, or else where it would be."""
        stems = labels.stem, re.sub("^gt_", "", labels.stem, flags=re.IGNORECASE)
        for folder in self._beside(labels.parent):
            for stem in stems:
                if found := self._in(folder).get(stem.lower()):
                    return _only(found, labels)
        return labels.with_name(f"{stems[1]}.jpg")

    def by_name(self, labels: Path, name: str) -> Path:
        """The picture that the file `labels` calls `name`, or else where it would be."""
        relative = Path(name.replace("\\", "/"))
        places = [folder / relative for folder in self._around(labels)]
        # Tools record the folder's name or its whole path, which a copy of the set then lacks.
        for place in (*places, labels.parent / relative.name):
            place = Path(os.path.normpath(place))
            if found := self._in(place.parent).get(place.name.lower()):
                return place if place in found else _only(found, labels)
        return places[0]

    @staticmethod
    def _pictures_in(folder: Path) -> dict[str, list[Path]]:
        """By name and by stem, in lower case, as labels made on Windows may differ in case."""
        pictures: dict[str, list[Path]] = {}
        for path in children(folder):
            if path.suffix.lower() in SUFFIXES:
                for key in (path.name, path.stem):
                    pictures.setdefault(key.lower(), []).append(path)
        return pictures

    def _folders_beside(self, folder: Path) -> list[Path]:
        if self._in(folder):
            return [folder]
        other = partner(folder, LABELS, PICTURES)
        inner = [path for path in children(folder) if PICTURES.fullmatch(path.name)]
        return inner + ([other] if other else [])

    @staticmethod
    def _folders_around(labels: Path) -> list[Path]:
        bases = [labels.parent, labels.parent.parent]
        own = splits_in(labels.stem) or splits_in(labels.parent.name)
        nearby = [
            path
            for base in bases
            for path in children(base)
            if path.suffix.lower() not in SUFFIXES
            and (PICTURES.search(path.stem) or labels.stem.endswith(path.name))
            # Splits often number their pictures alike, so another split's would seem to fit.
            and (not own or splits_in(path.stem) <= own)
            and is_folder(path)
        ]
        return bases + nearby


def _only(found: list[Path], labels: Path) -> Path:
    if len(found) > 1:
        raise InputError(f"{labels}: could describe {' or '.join(path.name for path in found)}")
    return found[0]
