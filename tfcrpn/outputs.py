"""The files that `tfcrpn detect --out` writes."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from tfcrpn.detections import Detections
from tfcrpn.errors import UsageError
from tfcrpn.images import find_images, read_image


class Input(NamedTuple):
    path: Path
    name: Path  # where its results go, below the output folder and without a suffix


def list_inputs(paths: Sequence[Path]) -> list[Input]:
    """Expands folders, keeping their layout, and gives every picture a name of its own."""
    inputs = [
        Input(file, file.relative_to(path if path.is_dir() else path.parent).with_suffix(""))
        for path in paths
        for file in (find_images(path) if path.is_dir() else [path])
    ]
    # Compared without case, as many file systems do.
    taken = {str(item.name).casefold() for item in inputs}
    uses: Counter[str] = Counter()
    for index, (path, name) in enumerate(inputs):
        key = str(name).casefold()
        uses[key] += 1
        if uses[key] > 1:
            while f"{key}-{uses[key]}" in taken:
                uses[key] += 1
            inputs[index] = Input(path, name.with_name(f"{name.name}-{uses[key]}"))
    return inputs


def json_line(path: Path, found: Detections) -> str:
    return json.dumps({"image": str(path), **found.to_dict()}) + "\n"


@dataclass(frozen=True)
class OutputFolder:
    folder: Path
    format: str
    draw: bool
    crops: bool

    def check_apart_from(self, inputs: Sequence[Input]) -> None:
        """Results named after a picture could replace its labels, or another picture."""
        folder = self.folder.resolve()
        for path, _ in inputs:
            if path.resolve().is_relative_to(folder):
                raise UsageError(f"--out must not hold the inputs, and {path} is in {self.folder}")

    def write(self, item: Input, found: Detections) -> None:
        parent, stem = self.folder / item.name.parent, item.name.name
        parent.mkdir(parents=True, exist_ok=True)
        if self.format == "icdar":
            (parent / f"res_{stem}.txt").write_text(found.to_icdar())
        else:
            (parent / f"{stem}.json").write_text(json_line(item.path, found))
        if not (self.draw or self.crops):
            return
        pixels = read_image(item.path)
        if self.draw:
            Image.fromarray(found.draw(pixels)).save(parent / f"{stem}.boxes.jpg", quality=90)
        if self.crops:
            crops = parent / f"{stem}.crops"
            crops.mkdir(exist_ok=True)
            for stale in crops.glob("[0-9][0-9][0-9][0-9].png"):
                stale.unlink()
            for number, crop in enumerate(found.crops(pixels)):
                Image.fromarray(crop).save(crops / f"{number:04}.png")
