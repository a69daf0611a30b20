"""Labels to correct and train on. Labelling tools want them beside a copy of each picture."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tfcrpn.cli.detect.inputs import Input, portable
from tfcrpn.cli.detect.outputs import Output
from tfcrpn.cli.detect.replacing import save_picture
from tfcrpn.data.files import new_folder
from tfcrpn.data.formats import labelme, paddleocr
from tfcrpn.detections import Detections
from tfcrpn.detector import BaseDetector
from tfcrpn.images import is_stream, read_image


@dataclass
class DataSet(Output[tuple[Path, Detections]]):
    folder: Path
    format: str

    def rename(self, name: Path) -> Path:
        return portable(name)

    def prepare(self, inputs: Sequence[Input]) -> None:
        new_folder(self.folder)  # labels in it may have been corrected since

    def process(self, item: Input, detector: BaseDetector) -> tuple[Path, Detections]:
        # What labelling tools may not open becomes a PNG.
        is_common = item.path.suffix.lower() in (".jpg", ".jpeg", ".png")
        is_copied = is_common and not item.page and not is_stream(item.path)
        pixels = read_image(item.picture)
        found = detector(pixels)
        copy = self.folder / f"{item.name}{item.path.suffix if is_copied else '.png'}"
        copy.parent.mkdir(parents=True, exist_ok=True)
        if is_copied:
            shutil.copyfile(item.path, copy)
        else:
            save_picture(pixels, copy)
        return copy, found

    def record(self, item: Input, result: tuple[Path, Detections]) -> None:
        copy, found = result
        if self.format == "labelme":
            labelme.write(copy, found.quads, found.scores, found.width, found.height)
        else:
            paddleocr.append(copy, found.quads, found.scores)
