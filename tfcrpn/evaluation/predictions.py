"""Reading a detector's results: ICDAR text files, or the JSON lines that `detect` prints."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import msgspec
import numpy as np

from tfcrpn.data.exif import header_if_turned
from tfcrpn.data.files import is_folder, read_rows, read_text, walk, warn_of
from tfcrpn.data.formats import icdar
from tfcrpn.data.outlines import Outline, tidy_quads, to_quads
from tfcrpn.data.samples import Sample
from tfcrpn.errors import InputError
from tfcrpn.images import page_name


class Prediction(NamedTuple):
    quads: np.ndarray  # (N, 4, 2)
    scores: np.ndarray  # (N,), NaN where the file gives none
    texts: Sequence[str] = ()  # only for the `text` protocol


class _Detection(msgspec.Struct):
    quad: list[tuple[float, float]]
    score: float = math.nan
    text: str | None = None


class _Line(msgspec.Struct):
    image: str
    detections: list[_Detection]
    lines: list[_Detection] | None = None
    page: int | None = None


def read_predictions(
    path: Path, samples: Sequence[Sample], read_as: Collection[str] = (), *, text: bool = False
) -> list[Prediction]:
    """One for each sample, matched by file stem. A picture that is not mentioned has no text.

    With `text`, the results must have texts, and they are the lines where there are any.
    """
    counts = Counter(sample.image.stem for sample in samples)
    if repeated := [stem for stem, count in counts.items() if count > 1]:
        raise InputError(f"several labelled pictures are named {repeated[0]}; rename them")
    stems = {sample.image.stem: sample for sample in samples}

    files = [path]
    if is_folder(path):
        files = [file for file in walk(path) if file.suffix.lower() in (".txt", ".json", ".jsonl")]
    tables = dict.fromkeys(filter(_is_table, files))
    order = icdar.column_order(icdar.sample_rows([*tables]), path, read_as, "score-first")
    found: dict[str, Prediction] = {}
    for file in files:
        if file in tables:
            results: Iterable[tuple[str, Prediction]] = [_read_table(file, order)]
        else:
            results = read_rows(file, lambda row: _parse_json(row, text))
        for stem, prediction in results:
            stem = stem if stem in stems else stem.removeprefix("res_")
            if stem in found:
                raise InputError(f"{file}: a second set of results for {stem}")
            is_turned = file not in tables and stem in stems
            found[stem] = _in_frame_of(stems[stem], prediction) if is_turned else prediction

    unknown = [stem for stem in found if stem not in stems]
    if len(unknown) == len(found):
        first = next(iter(stems))
        raise InputError(f"{path}: no results for any labelled picture, such as res_{first}.txt")
    warn_of("Left out for not being among the pictures scored", unknown)
    warn_of("No results, so nothing found", [stem for stem in stems if stem not in found])
    nothing = _gather([])
    return [found.get(stem, nothing) for stem in stems]


def _is_table(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and not read_text(path).lstrip().startswith("{")


def _read_table(path: Path, order: str) -> tuple[str, Prediction]:
    rows = icdar.read_words(path, order)
    return path.stem, _gather([(outline, _score(text)) for outline, text in rows])


def _in_frame_of(sample: Sample, found: Prediction) -> Prediction:
    """`detect` reports on the turned picture, but the labels may fit the stored pixels."""
    if sample.apply_exif or not (header := header_if_turned(sample.image)):
        return found
    return found._replace(quads=tidy_quads(header.unturn(found.quads))[0])


def _parse_json(row: str, text: bool) -> tuple[str, Prediction]:
    # msgspec's parser refuses the escapes that stand for a file name that is not UTF-8.
    line = msgspec.convert(json.loads(row), _Line, strict=False)
    # A Windows path splits at either kind of slash.
    stem = PureWindowsPath(line.image).stem
    stem = page_name(stem, line.page) if line.page else stem
    rows = line.lines if text and line.lines else line.detections
    if text and any(found.text is None for found in rows):
        raise ValueError("the text protocol needs each detection's text: give --text to `detect`")
    return stem, _gather([(Outline(x.quad, text=x.text or ""), x.score) for x in rows])


def _score(after_corners: str) -> float:
    try:
        return float(after_corners.partition(",")[0])
    except ValueError:
        return math.nan


def _gather(detections: list[tuple[Outline, float]]) -> Prediction:
    quads, _, _ = to_quads([outline for outline, _ in detections])
    scores = np.array([score for _, score in detections], np.float32)
    return Prediction(quads, scores, [outline.text for outline, _ in detections])
