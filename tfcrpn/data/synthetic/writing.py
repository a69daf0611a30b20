"""Saving synthetic pictures as a PaddleOCR data set."""

import functools
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from tqdm import tqdm

from tfcrpn.data.synthetic.ink import Unit
from tfcrpn.data.synthetic.legibility import Transcribed
from tfcrpn.data.synthetic.source import SyntheticText
from tfcrpn.errors import InputError


def write_dataset(
    source: SyntheticText,
    folder: Path,
    count: int,
    seed: int = 0,
    workers: int | None = None,
    unit: Unit = "words",
) -> Path:
    """Writes `images/*.jpg`, `Lines.txt` and last `Label.txt`, of the `unit`. Returns its path."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: not empty; choose a new folder")
    (folder / "images").mkdir(parents=True)
    write = functools.partial(_write_picture, source, folder, seed)
    # Named at the end, so that an interrupted run cannot pass for a data set.
    label_draft, lines_draft = folder / "Label.partial", folder / "Lines.partial"
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(workers, spawn, cv2.setNumThreads, (1,)) as pool,
        label_draft.open("w", encoding="utf-8") as label_file,
        lines_draft.open("w", encoding="utf-8") as lines_file,
    ):
        rows = pool.map(write, range(count), chunksize=50)
        for words, lines in tqdm(rows, total=count, unit=" pictures", disable=None):
            label_file.write(words if unit == "words" else lines)
            lines_file.write(lines)
    lines_draft.rename(folder / "Lines.txt")
    return label_draft.rename(folder / "Label.txt")


def _write_picture(source: SyntheticText, folder: Path, seed: int, index: int) -> tuple[str, str]:
    """Returns its rows of words and of lines."""
    pixels, words, lines = source.compose(np.random.default_rng((seed, index)))
    name = f"images/synth_{seed}_{index:06}.jpg"
    Image.fromarray(pixels).save(folder / name, quality=92)
    return _row(name, words), _row(name, lines)


def _row(name: str, labels: Transcribed) -> str:
    quads, ignored, texts = labels
    entries = [
        {"transcription": "###" if ignore else text, "points": points, "directed": True}
        for points, ignore, text in zip(
            quads.astype(float).round(1).tolist(), ignored, texts, strict=True
        )
    ]
    return f"{name}\t{json.dumps(entries, ensure_ascii=False)}\n"
