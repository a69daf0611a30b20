"""Files in folders and zips alike. A path may run through a zip: `set.zip/train/1.jpg`."""

import functools
import logging
import os
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError

from tfcrpn.errors import InputError

_UNREADABLE = (
    ValueError,
    OSError,
    RuntimeError,
    EOFError,
    ParseError,
    zipfile.BadZipFile,
    zlib.error,
)


class _Archive:
    def __init__(self, path: Path) -> None:
        with blame(path):
            self.zip = zipfile.ZipFile(path)
        self.members = {
            posixpath.normpath(name.replace("\\", "/").lstrip("/")): name
            for name in self.zip.namelist()
            if not name.endswith(("/", "\\"))
        }
        self.folders: dict[str, set[str]] = {".": set()}
        for member in self.members:
            while member:
                member, _, name = member.rpartition("/")
                self.folders.setdefault(member or ".", set()).add(name)


@functools.lru_cache(maxsize=16)
def _open_archive(path: Path, _modified: int, _process: int) -> _Archive:
    """One per process, because forked workers would share a file position."""
    return _Archive(path)


def _locate(path: Path) -> tuple[_Archive | None, str]:
    """The zip that `path` runs through, if any, and the rest of the path."""
    for outer in (path, *path.parents) if ".zip" in str(path).lower() else ():
        if outer.suffix.lower() == ".zip" and outer.is_file():
            archive = _open_archive(outer, outer.stat().st_mtime_ns, os.getpid())
            return archive, path.relative_to(outer).as_posix()
    return None, ""


def is_folder(path: Path) -> bool:
    archive, inner = _locate(path)
    return inner in archive.folders if archive else path.is_dir()


def is_file(path: Path) -> bool:
    archive, inner = _locate(path)
    return inner in archive.members if archive else path.is_file()


def children(folder: Path) -> list[Path]:
    """What `folder` holds, in name order, less hidden files. Empty if it is not a folder."""
    archive, inner = _locate(folder)
    names = archive.folders.get(inner, ()) if archive else (p.name for p in folder.glob("*"))
    return [folder / name for name in sorted(names) if not name.startswith((".", "__MACOSX"))]


def walk(folder: Path) -> Iterator[Path]:
    """Every file below `folder`. Zips inside it are not entered."""
    for path in children(folder):
        if path.suffix.lower() != ".zip" and is_folder(path):
            yield from walk(path)
        else:
            yield path


@contextmanager
def blame(where: object, line: int = 0) -> Iterator[None]:
    """Turns a failure to read or understand into an `InputError` that begins with `where`."""
    place = f"{where}, line {line}" if line else where
    try:
        yield
    except InputError:
        raise
    except UnicodeDecodeError as error:
        line = line or error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{where}, line {line}: not UTF-8 text; save the file as UTF-8") from None
    except _UNREADABLE as error:
        raise InputError(f"{place}: {getattr(error, 'strerror', None) or error}") from None


def warn_of(what: str, files: Sequence[object]) -> None:
    """One line, however many files there are, and none if there are none."""
    if files:
        more = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
        logging.getLogger(__name__).warning("%s: %s%s", what, files[0], more)


def open_file(path: Path) -> IO[bytes]:
    archive, inner = _locate(path)
    if not archive:
        return path.open("rb")
    if inner not in archive.members:
        raise FileNotFoundError("No such file in the zip")
    return archive.zip.open(archive.members[inner])


def read_bytes(path: Path) -> bytes:
    with blame(path), open_file(path) as file:
        return file.read()


def read_text(path: Path) -> str:
    with blame(path):
        return read_bytes(path).decode("utf-8-sig")


def read_lines(path: Path) -> Iterator[bytes]:
    """One at a time, since a label file can be hundreds of megabytes."""
    with blame(path), open_file(path) as file:
        for line in file:
            yield from line.rstrip(b"\r\n").split(b"\r")


def read_rows[T](path: Path, parse: Callable[[str], T], skip: int = 0) -> Iterator[T]:
    """Parses each row that is not blank, after `skip` of them. Errors get the file and line."""
    for number, line in enumerate(read_lines(path), start=1):
        with blame(path, number):
            # Decoded by line, as files joined with `cat` have a byte order mark at each seam.
            row = line.decode("utf-8-sig").strip()
            if not row.strip(",;\t"):  # a spreadsheet's blank row keeps its separators
                continue
            if (skip := skip - 1) >= 0:
                continue
            parsed = parse(row)
        yield parsed


def read_matlab(path: Path, names: Sequence[str]) -> dict[str, Any]:
    """Those of the variables `names` that the file holds. Empty if it is not a MATLAB file."""
    from scipy.io import matlab  # slow to import, and few formats need it

    with blame(path), open_file(path) as file:
        try:
            variables = matlab.loadmat(file, variable_names=names)
        except (matlab.MatReadError, IndexError):
            return {}
    return {name: variables[name] for name in names if name in variables}


def new_folder(path: Path) -> None:
    """Makes a folder for output, which must not hold anything that could be overwritten."""
    path.mkdir(parents=True, exist_ok=True)
    if any(path.iterdir()):
        raise InputError(f"{path}: is not empty; give a new folder")
