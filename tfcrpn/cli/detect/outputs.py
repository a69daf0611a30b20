"""Where the detections of `tfcrpn detect` go: standard output, a folder or a zip."""

import abc
import io
import os
import sys
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tfcrpn.cli.detect.inputs import Input, portable
from tfcrpn.cli.detect.replacing import MARK, check_replaceable, is_own, save_picture, staged
from tfcrpn.detections import Detections
from tfcrpn.detector import BaseDetector, Detector
from tfcrpn.errors import InputError, UsageError
from tfcrpn.images import read_image

RESULT_NAMES = {"json": "{}.json", "icdar": "res_{}.txt", "text": "{}.txt"}
BOXES, STAGES, CROPS = "{}.boxes.jpg", "{}.stages.jpg", "{}.crops"
REDACTED_PICTURE, REDACTED_PDF = "{}.redacted.png", "{}.redacted.pdf"


class Output[T](abc.ABC):
    """Each input is given to `process`, on any thread, and its result to `record`, in order."""

    def rename(self, name: Path) -> Path:
        return name

    @abc.abstractmethod
    def prepare(self, inputs: Sequence[Input]) -> None:
        """Refuses what it cannot do, before any time is spent."""

    @abc.abstractmethod
    def process(self, item: Input, detector: BaseDetector) -> T:
        """Returns no pixels, so that a result that waits its turn takes little memory."""

    def record(self, item: Input, result: T) -> None:  # noqa: B027
        """Optional, as `process` may write all there is."""

    def record_failure(self, item: Input) -> None:  # noqa: B027
        """Optional. Called in place of `record`."""

    def running(self) -> AbstractContextManager[None]:
        """Entered before the first input, and left after the last or on an error."""
        return nullcontext()


@dataclass
class Printed(Output[str]):
    format: str
    separator: str = ""

    def prepare(self, inputs: Sequence[Input]) -> None:
        if self.format == "icdar" and len(inputs) > 1:
            raise UsageError("--format icdar needs --out for several pictures, as rows name none")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # Windows pipes hold only one script

    def process(self, item: Input, detector: BaseDetector) -> str:
        return _formatted(item, detector(item.picture), self.format)

    def record(self, item: Input, result: str) -> None:
        print(self.separator + result, end="", flush=True)
        self.separator = "\f\n" if self.format == "text" else ""


@dataclass
class Folder(Output[None]):
    folder: Path
    format: str
    draw: bool = False
    crops: bool = False
    stages: bool = False
    margin: float = 0.0

    def prepare(self, inputs: Sequence[Input]) -> None:
        check_apart(self.folder, inputs)
        check_not_redacted(self.folder, inputs)

    def process(self, item: Input, detector: BaseDetector) -> None:
        needs_pixels = self.draw or self.crops or self.stages
        picture = read_image(item.picture) if needs_pixels else item.picture
        found = detector(picture)
        folder, name = self.folder / item.name.parent, item.name.name
        with staged(folder) as stage:
            result = stage / RESULT_NAMES[self.format].format(name)
            result.write_text(_formatted(item, found, self.format), encoding="utf-8")
            if self.draw:
                save_picture(found.draw(picture), stage / BOXES.format(name))
            if self.stages:
                view = _stage_view(detector, read_image(picture), found)
                save_picture(view, stage / STAGES.format(name))
            if self.crops:
                (crops := stage / CROPS.format(name)).mkdir()
                for number, crop in enumerate(found.crops(picture, self.margin)):
                    save_picture(crop, crops / f"{number:04}.png")
        if self.crops:
            for crop_file in (folder / CROPS.format(name)).glob("????*.png"):
                is_stale = crop_file.stem.isdecimal() and int(crop_file.stem) >= len(found)
                if is_stale and is_own(crop_file):
                    crop_file.unlink()


@dataclass
class Submission(Output[str]):
    """ICDAR files in a zip without folders, as the competitions take them."""

    path: Path
    files: dict[str, str] = field(default_factory=dict)
    is_whole: bool = True

    def rename(self, name: Path) -> Path:
        return portable(Path(name.name))

    def prepare(self, inputs: Sequence[Input]) -> None:
        check_apart(self.path, inputs)
        check_replaceable(self.path)

    def process(self, item: Input, detector: BaseDetector) -> str:
        return detector(item.picture).to_icdar()

    def record(self, item: Input, result: str) -> None:
        self.files[RESULT_NAMES["icdar"].format(item.name)] = result

    def record_failure(self, item: Input) -> None:
        self.is_whole = False

    @contextmanager
    def running(self) -> Iterator[None]:
        yield
        if not self.is_whole:  # it would be scored without complaint
            raise InputError(f"{self.path} was not written, as it would lack some pictures")
        with (
            staged(self.path.parent) as stage,
            zipfile.ZipFile(stage / self.path.name, "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            archive.comment = MARK
            for name, rows in self.files.items():
                archive.writestr(name, rows)


def check_apart(out: Path, inputs: Sequence[Input]) -> None:
    """Results named after a picture could replace its labels, or another picture."""
    root = out.resolve()
    # A folder inside may be a link that leads back to the inputs.
    folders = {(out / folder).resolve() for folder in {item.name.parent for item in inputs}}
    for path in dict.fromkeys(item.path for item in inputs):
        for place in (Path(os.path.realpath(path)), Path(os.path.realpath(path.parent), path.name)):
            if place.is_relative_to(root) or place.parent in folders:
                raise UsageError(f"--out must not hold the inputs, and {path} is in {out}")


def check_not_redacted(folder: Path, inputs: Sequence[Input]) -> None:
    if redacted := first_result(folder, inputs, [REDACTED_PICTURE, REDACTED_PDF]):
        raise UsageError(f"{redacted} is meant to be shared, so give these results another --out")


def first_result(folder: Path, inputs: Sequence[Input], patterns: Iterable[str]) -> Path | None:
    """A file in `folder` that is named after an input or one of its pages, if there is any."""
    stems = [folder / name for item in inputs for name in {item.name, item.file_name}]
    paths = (stem.with_name(pattern.format(stem.name)) for pattern in patterns for stem in stems)
    return next(filter(os.path.lexists, paths), None)


def _formatted(item: Input, found: Detections, format: str) -> str:
    if format == "icdar":
        return found.to_icdar()
    if format == "text":
        return found.text and found.text + "\n"
    page = {"page": item.page.number} if item.page else {}
    return found.to_json(image=str(item.path), **page) + "\n"


def _stage_view(detector: BaseDetector, pixels: np.ndarray, found: Detections) -> np.ndarray:
    from tfcrpn.rendering.stage_view import draw_stages  # which starts Keras

    assert isinstance(detector, Detector)
    return draw_stages(pixels, detector.stages(pixels), found.quads)
