"""Where training pictures come from: labelled data sets, and synthetic text made on the spot."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from tfcrpn.data.checking import require_trainable
from tfcrpn.data.formats import read_dataset
from tfcrpn.data.samples import Sample, split
from tfcrpn.data.synthetic import SyntheticText
from tfcrpn.data.targets import Words

LIVE_SOURCES: dict[str, Literal["words", "lines"]] = {
    "synth:words": "words",
    "synth:lines": "lines",
}


class Source(Protocol):
    name: str
    size: int  # pictures, for mixing sources in proportion
    fingerprint: str  # changes when the training labels do
    validation: Sequence[Sample]

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, Words]: ...


class Labelled:
    def __init__(self, path: Path) -> None:
        samples = read_dataset(path)
        require_trainable(samples, path)
        self.training, self.validation = split(samples)
        require_trainable(self.training, f"{path}, less its validation tenth")
        self.name, self.size = str(path), len(self.training)
        digest = hashlib.sha256()
        for sample in self.training:
            digest.update(ascii(sample.name).encode() + sample.quads.round(1).tobytes())
            digest.update(sample.ignored.tobytes())
        self.fingerprint = digest.hexdigest()[:16]

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, Words]:
        sample = self.training[int(rng.integers(self.size))]
        return sample.read(), Words(sample.quads, sample.ignored, sample.directed)


class Live:
    """Synthetic text on the training pictures of the labelled sources."""

    validation: Sequence[Sample] = ()

    def __init__(self, name: str, labelled: Sequence[Labelled]) -> None:
        self.name = self.fingerprint = name
        self.size = max(sum(source.size for source in labelled) // 4, 1)
        backgrounds = [sample for source in labelled for sample in source.training[:5000]]
        self.text = SyntheticText(backgrounds, LIVE_SOURCES[name])

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, Words]:
        image, words, lines = self.text.render(rng)
        labels = words or lines
        assert labels
        return image, Words(*labels)


def open_sources(names: Sequence[str]) -> list[Source]:
    labelled = {name: Labelled(Path(name)) for name in names if name not in LIVE_SOURCES}
    return [labelled.get(name) or Live(name, list(labelled.values())) for name in names]
