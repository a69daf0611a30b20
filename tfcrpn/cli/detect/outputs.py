"""Where the results of `tfcrpn detect` go: standard output, a folder, a zip or a data set."""

import os
import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from tfcrpn.cli.detect.inputs import Input, portable
from tfcrpn.data.files import new_folder
from tfcrpn.data.formats import labelme, paddleocr
from tfcrpn.detections import Detections
from tfcrpn.errors import InputError, UsageError
from tfcrpn.images import is_stream


class Result(NamedTuple):
    item: Input
    found: Detections
    pixels: np.ndarray | None = None  # for an output that asked for them
    stage_view: np.ndarray | None = None

    def text(self, format: str) -> str:
        if format == "icdar":
            return self.found.to_icdar()
        page = {"page": self.item.page.number} if self.item.page else {}
        return self.found.to_json(image=str(self.item.path), **page) + "\n"


class Output:
    """Each result is given to `write_files`, on any thread, and then to `record`, in order."""

    stages = False  # whether results need a stage view

    def rename(self, name: Path) -> Path:
        return name

    def prepare(self, inputs: Sequence[Input]) -> None:
        """Refuses what it cannot do, before any time is spent."""

    def needs_pixels(self, item: Input) -> bool:
        return False

    def write_files(self, result: Result) -> None:
        pass

    def record(self, result: Result) -> None:
        pass

    def finish(self) -> None:
        pass


@dataclass
class Printed(Output):
    format: str

    def prepare(self, inputs: Sequence[Input]) -> None:
        if self.format == "icdar" and len(inputs) > 1:
            raise UsageError("--format icdar needs --out for several pictures, as rows name none")

    def record(self, result: Result) -> None:
        print(result.text(self.format), end="", flush=True)


@dataclass
class Folder(Output):
    folder: Path
    format: str
    draw: bool = False
    crops: bool = False
    redact: bool = False
    stages: bool = False
    margin: float = 0.0

    def prepare(self, inputs: Sequence[Input]) -> None:
        _check_apart(self.folder, inputs)
        self.folder.mkdir(parents=True, exist_ok=True)

    def needs_pixels(self, item: Input) -> bool:
        return self.draw or self.crops or self.redact or self.stages

    def write_files(self, result: Result) -> None:
        item, found, pixels, stage_view = result
        stem = self.folder / item.name
        stem.parent.mkdir(parents=True, exist_ok=True)
        if self.format == "icdar":
            _vacated(stem.with_name(f"res_{stem.name}.txt")).write_text(result.text("icdar"))
        else:
            _vacated(_unless_labels(Path(f"{stem}.json"))).write_text(result.text("json"))
        if pixels is None:
            return
        if self.draw:
            _save(found.draw(pixels), Path(f"{stem}.boxes.jpg"))
        if self.redact:
            _save(found.redact(pixels), Path(f"{stem}.redacted.png"))
        if stage_view is not None:
            _save(stage_view, Path(f"{stem}.stages.jpg"))
        if self.crops:
            _save_crops(found.crops(pixels, self.margin), Path(f"{stem}.crops"))


@dataclass
class Submission(Output):
    """ICDAR files in a zip without folders, as the competitions take them."""

    path: Path
    files: dict[str, str] = field(default_factory=dict)

    def rename(self, name: Path) -> Path:
        return portable(Path(name.name))

    def prepare(self, inputs: Sequence[Input]) -> None:
        _check_apart(self.path, inputs)
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def record(self, result: Result) -> None:
        self.files[f"res_{result.item.name}.txt"] = result.text("icdar")

    def finish(self) -> None:
        # Only now, since a zip that lacked some pictures would be scored without complaint.
        with zipfile.ZipFile(_vacated(self.path), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, rows in self.files.items():
                archive.writestr(name, rows)


@dataclass
class DataSet(Output):
    """Labels to correct and train on. Labelling tools want them beside a copy of each picture."""

    folder: Path
    format: str

    def rename(self, name: Path) -> Path:
        return portable(name)

    def prepare(self, inputs: Sequence[Input]) -> None:
        new_folder(self.folder)  # labels in it may have been corrected since

    def needs_pixels(self, item: Input) -> bool:
        """True of what labelling tools may not open, which becomes a PNG."""
        is_common = item.path.suffix.lower() in (".jpg", ".jpeg", ".png")
        return bool(item.page) or not is_common or is_stream(item.path)

    def write_files(self, result: Result) -> None:
        item, found, pixels, _ = result
        copy = self._copy_of(result)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if pixels is None:
            shutil.copyfile(item.path, copy)
        else:
            _save(pixels, copy)
        if self.format == "labelme":
            labelme.write(copy, found.quads, found.scores, found.width, found.height)

    def record(self, result: Result) -> None:
        if self.format == "paddleocr":
            paddleocr.append(self._copy_of(result), result.found.quads, result.found.scores)

    def _copy_of(self, result: Result) -> Path:
        suffix = result.item.path.suffix if result.pixels is None else ".png"
        return self.folder / f"{result.item.name}{suffix}"


def _check_apart(out: Path, inputs: Sequence[Input]) -> None:
    """Results named after a picture could replace its labels, or another picture."""
    root = out.resolve()
    # A folder inside may be a link that leads back to the inputs.
    folders = {(out / folder).resolve() for folder in {item.name.parent for item in inputs}}
    for path in dict.fromkeys(item.path for item in inputs):
        for place in (Path(os.path.realpath(path)), Path(os.path.realpath(path.parent), path.name)):
            if place.is_relative_to(root) or place.parent in folders:
                raise UsageError(f"--out must not hold the inputs, and {path} is in {out}")


def _unless_labels(path: Path) -> Path:
    """LabelMe names its files as results are named."""
    if path.is_file() and b'"shapes":' in path.read_bytes():
        raise InputError(f"{path}: holds labels, so it was not replaced; give another --out")
    return path


def _vacated(path: Path) -> Path:
    """Writing to a link would change the file that it shares."""
    path.unlink(missing_ok=True)
    return path


def _save(pixels: np.ndarray, path: Path) -> None:
    # Made from bare pixels, it has none of the original's metadata or thumbnails.
    Image.fromarray(pixels).save(_vacated(path), quality=90, compress_level=1)


def _save_crops(crops: list[np.ndarray], folder: Path) -> None:
    if folder.is_symlink():
        folder.unlink()
    folder.mkdir(exist_ok=True)
    for stale in folder.glob("????*.png"):
        if stale.stem.isdecimal():
            stale.unlink()
    for number, crop in enumerate(crops):
        _save(crop, folder / f"{number:04}.png")
