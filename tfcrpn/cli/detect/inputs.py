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
    page: Page | None = None

    @property
    def picture(self) -> Picture:
        return self.page or self.path


def portable(name: Path) -> Path:
    """Without what a label file cannot hold or a reader would skip, such as a tab or first dot."""
    unfit = r"^[.\s]|[\x00-\x1f\\\ud800-\udfff]"
    return Path(*(re.sub(unfit, "_", part) for part in name.parts))


def list_inputs(paths: Sequence[Path], rename: Callable[[Path], Path] = Path) -> list[Input]:
    """Expands folders, keeping their layout, and documents into their pages."""
    inputs = [item._replace(name=rename(item.name)) for path in paths for item in _expand(path)]
    # Compared without case, as many file systems do.
    taken = {str(item.name).casefold() for item in inputs}
    uses: Counter[str] = Counter()
    for index, item in enumerate(inputs):
        key = str(item.name).casefold()
        uses[key] += 1
        if uses[key] > 1:
            while f"{key}-{uses[key]}" in taken:
                uses[key] += 1
            inputs[index] = item._replace(name=Path(f"{item.name}-{uses[key]}"))
    return inputs


def _expand(path: Path) -> Iterator[Input]:
    is_folder = path.is_dir()
    for file in find_images(path, SUFFIXES | EXTRA_SUFFIXES) if is_folder else [path]:
        folder = file.relative_to(path).parent if is_folder else Path()
        # A stem of dots would lead out of the output folder.
        stem = file.stem if file.stem.strip(".") else file.name
        for page in _pages(file):
            if isinstance(page, Page):
                yield Input(file, folder / page_name(stem, page.number), page)
            else:
                yield Input(file, folder / stem)


def _pages(file: Path) -> list[Picture]:
    with contextlib.suppress(InputError):  # met again, and reported, when the file's turn comes
        if not is_stream(file):
            return pages(file)
    return [file]
