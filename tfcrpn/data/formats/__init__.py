"""Reading data sets as they are distributed. Each format has a module of its own."""

from collections.abc import Sequence
from pathlib import Path

from tfcrpn.data.files import is_folder, read_text, walk
from tfcrpn.data.formats import icdar, paddleocr, td500
from tfcrpn.data.layout import LABELS, PICTURES, Pictures, partner
from tfcrpn.data.samples import Sample


def read_dataset(path: Path) -> Sequence[Sample]:
    path, pictures = Path(path).absolute(), Pictures()
    files = [path]
    if is_folder(path):
        files = [f for f in walk(path) if f.suffix in (".txt", ".gt")]
        files = files or list(walk(partner(path, PICTURES, LABELS) or path))
    samples = []
    for file in files:
        is_paddle = paddleocr.ROW.match(read_text(file))
        reader = td500 if file.suffix == ".gt" else paddleocr if is_paddle else icdar
        samples += reader.read(file, pictures)
    return samples
