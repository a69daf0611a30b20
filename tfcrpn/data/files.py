"""Files in folders and zips alike. A path may run through a zip: `set.zip/train/1.jpg`."""

import functools
import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from tfcrpn.errors import InputError

T = TypeVar("T")


class _Archive:
    def __init__(self, path: Path) -> None:
        with blame(path):
            self.zip = zipfile.ZipFile(path)
        self.members = {
            path / name.replace("\\", "/").lstrip("/"): name
            for name in self.zip.namelist()
            if not name.endswith("/")
        }
        self.folders: dict[Path, set[Path]] = defaultdict(set)
        for member in self.members:
            while member != path and member not in self.folders[member.parent]:
                self.folders[member.parent].add(member)
                member = member.parent


@functools.lru_cache(maxsize=16)
def _open_archive(path: Path, _modified: int, _process: int) -> _Archive:
    """One per process, because forked workers would share a file position."""
    return _Archive(path)


def _archive_of(path: Path) -> _Archive | None:
    for outer in (path, *path.parents):
        if outer.suffix.lower() == ".zip" and outer.is_file():
            return _open_archive(outer, outer.stat().st_mtime_ns, os.getpid())
    return None


def is_folder(path: Path) -> bool:
    archive = _archive_of(path)
    return path in archive.folders if archive else path.is_dir()


def is_file(path: Path) -> bool:
    archive = _archive_of(path)
    return path in archive.members if archive else path.is_file()


def children(folder: Path) -> list[Path]:
    """What `folder` holds, in name order, less hidden files. Empty if it is not a folder."""
    if archive := _archive_of(folder):
        found = list(archive.folders.get(folder, ()))
    else:
        found = list(folder.glob("*"))
    return sorted(path for path in found if not path.name.startswith((".", "__MACOSX")))


def walk(folder: Path) -> Iterator[Path]:
    """Every file below `folder`. Zips inside it are not entered."""
    for path in children(folder):
        if path.suffix.lower() != ".zip" and is_folder(path):
            yield from walk(path)
        else:
            yield path


@contextmanager
def blame(where: object) -> Iterator[None]:
    """Turns a failure to read or understand into an `InputError` that begins with `where`."""
    try:
        yield
    except InputError:
        raise
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{where}, line {line}: not UTF-8 text; save the file as UTF-8") from None
    except (ValueError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{where}: {getattr(error, 'strerror', None) or error}") from None


def read_bytes(path: Path) -> bytes:
    with blame(path):
        if not (archive := _archive_of(path)):
            return path.read_bytes()
        if path not in archive.members:
            raise FileNotFoundError("No such file in the zip")
        return archive.zip.read(archive.members[path])


def read_text(path: Path) -> str:
    with blame(path):
        return read_bytes(path).decode("utf-8-sig")


def read_rows(path: Path, parse: Callable[[str], T]) -> Iterator[T]:
    """Parses each row that is not blank. A `ValueError` is reported with the file and line."""
    # Not `splitlines`, which also breaks at characters that a transcription may hold.
    for number, row in enumerate(re.split(r"\r*\n|\r", read_text(path)), start=1):
        # Files joined with `cat` have a byte order mark at each seam.
        if row := row.lstrip("\ufeff").strip():
            with blame(f"{path}, line {number}"):
                parsed = parse(row)
            yield parsed
