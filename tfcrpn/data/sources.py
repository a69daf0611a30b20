"""Where training pictures come from: labelled data sets, and synthetic text made on the spot."""

import hashlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from tfcrpn.config import Unit
from tfcrpn.data.checking import require_trainable
from tfcrpn.data.files import is_file
from tfcrpn.data.formats import read_dataset
from tfcrpn.data.labels import Example, Labels
from tfcrpn.data.lines import lines_of
from tfcrpn.data.samples import Sample, split
from tfcrpn.data.synthetic import SyntheticText
from tfcrpn.errors import InputError

LIVE_SOURCES = ("synth:words", "synth:lines")
LINES_PREFIX = "lines:"
WORDS_FILE, LINES_FILE = "Label.txt", "Lines.txt"


class Source(Protocol):
    name: str
    size: int  # pictures, for mixing sources in proportion
    fingerprint: str  # changes when the training labels do
    unit: Unit  # of the validation labels
    validation: Sequence[Sample]

    def draw(self, rng: np.random.Generator) -> Example: ...


class Labelled:
    """Labels are of `unit`, unless the name says lines. Words with no Lines.txt are linked."""

    def __init__(
        self, name: str, unit: Unit, read_as: Collection[str] = (), least_validation: int = 0
    ) -> None:
        path = Path(name.removeprefix(LINES_PREFIX))
        self.name = str(path)
        self.unit: Unit = unit
        if name.startswith(LINES_PREFIX) or path.name == LINES_FILE:
            self.unit = "lines"
        samples, lines = read_dataset(path, read_as), _lines_beside(path, read_as)
        if lines and [each.image for each in lines] != [each.image for each in samples]:
            raise InputError(f"{path}: {LINES_FILE} must list the same pictures, in the same order")
        if lines and self.unit == "lines":
            samples = lines
        require_trainable(lines or samples, path)
        self.training, self.validation = split(samples, least_validation)
        self.lines, _ = split(lines, least_validation)
        require_trainable(self.lines or self.training, f"{path}, less its validation split")
        self.size = len(self.training)
        digest = hashlib.sha256()
        for sample in (*split(samples)[0], *split(lines)[0]):  # whatever `least_validation` is
            digest.update(ascii(sample.name).encode() + sample.quads.round(1).tobytes())
            digest.update(sample.ignored.tobytes())
        if "turned" in read_as:  # the same numbers then outline other pixels
            digest.update(b"turned")
        self.fingerprint = digest.hexdigest()[:16]

    def draw(self, rng: np.random.Generator) -> Example:
        index = int(rng.integers(self.size))
        sample = self.training[index]
        if self.unit == "lines":
            return Example(sample.read(), None, lines_of(sample, link=False))
        lines = lines_of(self.lines[index] if self.lines else sample, link=not self.lines)
        return Example(sample.read(), Labels(sample.quads, sample.ignored, sample.directed), lines)


def _lines_beside(path: Path, read_as: Collection[str]) -> Sequence[Sample]:
    lines = (path.parent if path.name == WORDS_FILE else path) / LINES_FILE
    return read_dataset(lines, read_as) if is_file(lines) else []


class Live:
    """Synthetic text on the training pictures of the labelled sources."""

    validation: Sequence[Sample] = ()

    def __init__(self, name: str, labelled: Sequence[Labelled]) -> None:
        self.name = self.fingerprint = name
        self.unit: Unit = "lines" if name == "synth:lines" else "words"
        self.size = max(sum(source.size for source in labelled) // 4, 1)
        self.text = SyntheticText([each for source in labelled for each in source.training[:5000]])

    def draw(self, rng: np.random.Generator) -> Example:
        example = self.text.render(rng)
        return example._replace(words=None) if self.unit == "lines" else example


def open_sources(
    names: Sequence[str],
    unit: Unit = "words",
    read_as: Collection[str] = (),
    least_validation: int = 0,
) -> list[Source]:
    labelled = {
        name: Labelled(name, unit, read_as, least_validation)
        for name in names
        if name not in LIVE_SOURCES
    }
    return [labelled.get(name) or Live(name, list(labelled.values())) for name in names]
