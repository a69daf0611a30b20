"""Telling a label file's format from its content, and handing it to that format's reader."""

import functools
import gzip
import json
from collections.abc import Collection, Sequence
from pathlib import Path
from xml.etree import ElementTree

from tfcrpn.data.files import blame, is_file, open_file, read_bytes
from tfcrpn.data.formats import (
    coco,
    coco_text,
    ctw1500,
    cvat,
    doctr,
    dota,
    funsd,
    hiertext,
    icdar,
    label_studio,
    labelme,
    mmocr,
    paddleocr,
    synthtext,
    td500,
    textocr,
    total_text,
    yolo,
)
from tfcrpn.data.layout import Pictures
from tfcrpn.data.rows import first_rows, without_titles
from tfcrpn.data.samples import Sample

_TABLES = (".txt", ".csv", ".tsv")
JSON_SUFFIXES = (".json", ".jsonl", ".jsonl.gz")
LABEL_SUFFIXES = (*_TABLES, *JSON_SUFFIXES, ".gt", ".xml", ".mat")


class Reader:
    """Reads the label files of one set. Rows of numbers are judged a folder at a time."""

    def __init__(self, files: Sequence[Path], read_as: Collection[str]) -> None:
        self.read_as, self.pictures = read_as, Pictures()
        self._tables: dict[Path, list[Path]] = {}
        for file in files:
            if file.suffix.lower() in _TABLES:
                self._tables.setdefault(file.parent, []).append(file)
        self._columns = functools.cache(self._columns_in)

    def read(self, path: Path, named: bool = False, part: str = "") -> Sequence[Sample] | None:
        """None for a file that is not labels. One that should be, and is not, raises an error."""
        match path.suffix.lower():
            case ".mat" if total_text.matches_matlab(path):
                return total_text.read_mat(path, self.pictures)
            case ".mat":
                return synthtext.read(path) if named else None
            case ".gt":
                return td500.read(path, self.pictures)
            case ".xml":
                return self._read_xml(path)
            case ".gz":
                return self._read_json(path, part)
            case ".json" | ".jsonl" if _start(path).startswith((b"{", b"[")):
                return self._read_json(path, part)
        rows = first_rows(path)
        if any(map(paddleocr.ROW.fullmatch, rows)) or path.name == paddleocr.FILE_NAME:
            return paddleocr.read(path, self.pictures, "directed" in self.read_as)
        if path.suffix.lower() == ".json":
            return self._read_json(path, part)  # to say what is wrong with it
        return self._read_table(path, rows, named) if path.suffix.lower() in _TABLES else None

    def _read_table(self, path: Path, rows: list[str], named: bool) -> list[Sample] | None:
        pictures, body = self.pictures, without_titles(rows)
        if total_text.matches(rows):
            return total_text.read(path, pictures)
        expected = named or path.name.lower().startswith("gt_") or is_file(pictures.by_stem(path))
        # An empty file stands for a picture without text. Other tables of numbers are often CSV.
        looks_right = not rows or any(map(icdar.is_row, body)) or yolo.matches(body)
        if not (expected or (looks_right and path.suffix.lower() == ".txt")):
            return None
        if yolo.matches(body):
            return yolo.read(path, pictures, self.read_as)
        if ctw1500.matches(body):
            return ctw1500.read(path, pictures)
        if dota.is_marked(path, rows) or self._columns(path.parent) == "dota":
            return dota.read(path, pictures, rows)
        return icdar.read(path, pictures, self._columns(path.parent))

    def _columns_in(self, folder: Path) -> str:
        files = self._tables[folder]
        rows, where = icdar.sample_rows(files), folder if len(files) > 1 else files[0]
        if dota.fits(rows, where, self.read_as):
            return "dota"
        return icdar.column_order(rows, where, self.read_as)

    def _read_xml(self, path: Path) -> list[Sample] | None:
        if b"<annotations" not in _start(path).lower():
            return None
        with blame(path):
            root = ElementTree.fromstring(read_bytes(path).lstrip())
            if ctw1500.matches_xml(root):
                return ctw1500.read_xml(root, path, self.pictures)
            return cvat.read(root, path, self.pictures) if cvat.matches(root) else None

    def _read_json(self, path: Path, part: str) -> list[Sample] | None:
        with blame(path):
            encoded = read_bytes(path)
            if path.suffix.lower() == ".gz":
                encoded, path = gzip.decompress(encoded), path.with_suffix("")
            if path.suffix.lower() == ".jsonl" and b'"paragraphs"' not in encoded:
                return None  # only HierText's .jsonl is one document
            document = json.loads(encoded.decode("utf-8-sig"))
            if isinstance(document, list) and label_studio.matches(document):
                return label_studio.read(document, path, self.pictures)
            if not isinstance(document, dict):
                return None
            if hiertext.matches(document):
                return hiertext.read(document, path, self.pictures, part)
            if coco_text.matches(document) and not textocr.matches(document):
                return coco_text.read(document, path, self.pictures, part)
            if part:
                raise ValueError(f"only COCO-Text and HierText have parts; leave out #{part}")
            if labelme.matches(document):
                return labelme.read(document, path, self.pictures, "directed" in self.read_as)
            for reader in (textocr, mmocr, coco, funsd, doctr):
                if reader.matches(document):
                    return reader.read(document, path, self.pictures)
        return None


def _start(path: Path) -> bytes:
    with blame(path), open_file(path) as file:
        return file.read(4096).lstrip(b"\xef\xbb\xbf \t\r\n")
