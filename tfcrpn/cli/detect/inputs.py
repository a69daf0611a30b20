"""The pictures that `tfcrpn detect` is given, each with a name of its own for its results."""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tfcrpn.errors import InputError
from tfcrpn.images import (
    EXTRA_SUFFIXES,
    SUFFIXES,
    Page,
    Picture,
    find_images,
    is_stream,
    page_name,
    pages,
)


class Input(NamedTuple):
    path: Path
    name: Path  # where its results go, below the output folder and without a suffix
    file_name: Path  # the same without a page's number, and not yet made distinct
    page: Page | None = None

    @property
    def picture(self) -> Path | Page:
        return self.page or self.path

    @property
    def is_pdf(self) -> bool:
        return bool(self.page and self.page.points)


def portable(name: Path) -> Path:
    """Without what a label file cannot hold or a reader would skip, such as a tab or first dot."""
    unfit = r"^[.\s]|[\x00-\x1f\\\ud800-\udfff]"
    return Path(*(re.sub(unfit, "_", part) for part in name.parts))


def list_inputs(paths: Sequence[Path], rename: Callable[[Path], Path] = Path) -> list[Input]:
    """Expands folders, keeping their layout, and documents into their pages."""
    inputs = [item for path in paths for item in _expand(path)]
    names = distinct([rename(item.name) for item in inputs])
    return [item._replace(name=name) for item, name in zip(inputs, names, strict=True)]


def distinct(names: Sequence[Path]) -> Iterator[Path]:
    """The names, with a number added to repeats. Case is ignored, as by many file systems."""
    taken = {str(name).casefold() for name in names}
    uses: Counter[str] = Counter()
    for name in names:
        key = str(name).casefold()
        uses[key] += 1
        while uses[key] > 1 and f"{key}-{uses[key]}" in taken:
            uses[key] += 1
        yield Path(f"{name}-{uses[key]}") if uses[key] > 1 else name


def _expand(path: Path) -> Iterator[Input]:
    is_folder = path.is_dir()
    for file in find_images(path, SUFFIXES | EXTRA_SUFFIXES) if is_folder else [path]:
        folder = file.relative_to(path).parent if is_folder else Path()
        # A stem of dots would lead out of the output folder.
        stem = file.stem if file.stem.strip(".") else file.name
        for page in _pages(file):
            if isinstance(page, Page):
                yield Input(file, folder / page_name(stem, page.number), folder / stem, page)
            else:
                yield Input(file, folder / stem, folder / stem)


def _pages(file: Path) -> list[Picture]:
    with contextlib.suppress(InputError):  # met again, and reported, when the file's turn comes
        if not is_stream(file):
            return pages(file)
    return [file]
