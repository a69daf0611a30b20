"""Writing results so that they replace only earlier results, and only once they are complete."""

import filecmp
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from tfcrpn.errors import InputError

MARK = b"written by tfcrpn"  # near the start of a picture, and near the end of a PDF or zip
_REACH = 64
_JSON_KEYS = {"image", "width", "height", "detections"}
_OPTIONAL_KEYS = {"page", "lines"}


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """A hidden folder inside `folder`. Unlike `tempfile`'s, it inherits Windows' permissions."""
    (path := folder / f".tfcrpn-{uuid.uuid4().hex}").mkdir(parents=True)
    try:
        yield path
    finally:
        shutil.rmtree(path)


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """An empty folder. Its files move to `folder` afterwards, if none would replace a user's."""
    with scratch(folder) as stage:
        yield stage
        moves = {new: folder / new.relative_to(stage) for new in sorted(stage.rglob("*"))}
        for new, old in moves.items():
            if new.is_file() and not (old.is_file() and filecmp.cmp(new, old, shallow=False)):
                check_replaceable(old)
        for new, old in moves.items():
            if new.is_dir():
                old.mkdir(exist_ok=True)
            else:
                new.replace(old)  # of a link, this replaces the link and not the file it shares


def check_replaceable(path: Path) -> None:
    if os.path.lexists(path) and not is_own(path):
        raise InputError(
            f"{path} is not known to be an earlier result, so it is kept; "
            "move it, or give another --out"
        )


def is_own(path: Path) -> bool:
    """Whether this command wrote the file. Of recognised text, which may be corrected, never."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if path.suffix == ".json":
            with suppress(ValueError):
                if file.peek().startswith(b'{"image": '):
                    return json.load(file).keys() - _OPTIONAL_KEYS == _JSON_KEYS
            return False
        if path.suffix == ".txt":
            rows = (re.fullmatch(rb"(-?\d+,){7}-?\d+\r?\n", row) for row in file)
            return path.name.startswith("res_") and all(rows)
        if path.suffix.lower() in (".pdf", ".zip"):
            file.seek(max(path.stat().st_size - _REACH, 0))
        return MARK in file.read(_REACH)


def save_picture(pixels: np.ndarray, path: Path) -> None:
    """Made from bare pixels, it has none of the original's metadata or thumbnails."""
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"tfCR", MARK)  # the capital R tells an editor to drop it
    Image.fromarray(pixels).save(path, quality=90, comment=MARK, compress_level=1, pnginfo=chunks)


def mark_pdf(path: Path) -> None:
    """Adds a comment just before the last lines, where no editor's save would leave it."""
    with path.open("r+b") as file:
        file.seek(-_REACH, os.SEEK_END)
        before, keyword, after = file.read().rpartition(b"startxref")
        file.seek(-_REACH, os.SEEK_END)
        file.write(before + b"%" + MARK + b"\n" + keyword + after)
