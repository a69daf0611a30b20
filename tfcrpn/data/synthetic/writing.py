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

from tfcrpn.data.synthetic.chance import pick_weighted
from tfcrpn.data.synthetic.source import KINDS, SyntheticText
from tfcrpn.errors import InputError


def write_dataset(
    source: SyntheticText, folder: Path, count: int, seed: int = 0, workers: int | None = None
) -> Path:
    """Writes `images/*.jpg` and then `Label.txt`, whose path it returns."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: not empty; choose a new folder")
    (folder / "images").mkdir(parents=True)
    write = functools.partial(_write_picture, source, folder, seed)
    # Named at the end, so that an interrupted run cannot pass for a data set.
    draft = folder / "Label.partial"
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(workers, spawn, cv2.setNumThreads, (1,)) as pool,
        draft.open("w", encoding="utf-8") as labels,
    ):
        rows = pool.map(write, range(count), chunksize=50)
        labels.writelines(tqdm(rows, total=count, unit=" pictures", disable=None))
    return draft.rename(folder / "Label.txt")


def _write_picture(source: SyntheticText, folder: Path, seed: int, index: int) -> str:
    rng = np.random.default_rng((seed, index))
    pixels, quads, ignored, texts = source.compose(rng, pick_weighted(rng, KINDS))
    name = f"images/synth_{seed}_{index:06}.jpg"
    Image.fromarray(pixels).save(folder / name, quality=92)
    labels = [
        {"transcription": "###" if ignore else text, "points": points, "directed": True}
        for points, ignore, text in zip(
            quads.astype(float).round(1).tolist(), ignored, texts, strict=True
        )
    ]
    return f"{name}\t{json.dumps(labels, ensure_ascii=False)}\n"
