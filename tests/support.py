"""Inputs that several test files build."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import shapely
from PIL import Image

from tfcrpn.data.labels import Labels
from tfcrpn.geometry.quads import box_corners
from tfcrpn.model.storage import read_arrays
from tfcrpn.training.checkpoints import CHECKPOINT_FILE, Header

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "docs" / "sample.jpg"


def quads_of(*boxes):
    """Quads of (x, y, width, height, degrees) boxes."""
    return box_corners(np.array(boxes, float).reshape(-1, 5) * (1, 1, 1, 1, np.pi / 180))


def words_of(quads, ignored=False):
    return Labels(quads, np.full(len(quads), ignored), np.ones(len(quads), bool))


def random_boxes(rng, count, span=100.0):
    low, high = (0, 0, 0.05 * span, 0.02 * span, -4), (span, span, 0.6 * span, 0.3 * span, 4)
    return rng.uniform(low, high, (count, 5)).astype(np.float32)


def shapely_iou(a, b):
    """(len(a), len(b))."""
    a, b = shapely.polygons(np.asarray(a, float))[:, None], shapely.polygons(np.asarray(b, float))
    shared = shapely.area(shapely.intersection(a, b))
    return shared / (shapely.area(a) + shapely.area(b) - shared)


def write_signs(folder, count, side=128, seed=0):
    """A PaddleOCR data set of small pictures with two tilted words each. Returns its label file."""
    rng, rows = np.random.default_rng(seed), []
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        image = cv2.resize(rng.integers(60, 140, (4, 4, 3), np.uint8), (side, side))
        labels = []
        for row in (0.28, 0.72):
            sign = np.full((24, 72, 3), 235, np.uint8)
            text = "".join(rng.choice(list("ABEHKMNRSX"), 4))
            cv2.putText(sign, text, (5, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (20, 20, 20), 2)
            (quad,) = quads_of(
                (side * rng.uniform(0.4, 0.6), side * row, 72, 24, rng.uniform(-18, 18))
            )
            warp = cv2.getAffineTransform(np.float32([(0, 0), (72, 0), (72, 24)]), quad[:3])
            cv2.warpAffine(sign, warp, (side, side), image, borderMode=cv2.BORDER_TRANSPARENT)
            labels.append({"transcription": text, "points": quad.tolist(), "directed": True})
        Image.fromarray(image).save(folder / f"{number}.png")
        rows.append(f"{number}.png\t{json.dumps(labels)}\n")
    (folder / "Label.txt").write_text("".join(rows))
    return folder / "Label.txt"


def start_tfcrpn(*args, **env):
    return start_python("-m", "tfcrpn", *args, **env)


def start_python(*args, python=sys.executable, **env):
    command = [python, *map(str, args)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=os.environ | env, stdout=pipe, stderr=pipe, text=True)


def finish(process, timeout=300):
    """Waits for success, and returns standard output and standard error."""
    try:
        out, err = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert process.returncode == 0, err
    return out, err


def checkpoint_of(folder):
    """A run's progress, and its weights and optimiser state."""
    header, state = read_arrays(folder / CHECKPOINT_FILE, Header)
    return header.progress, state


def wait_for_step(folder, step, process):
    deadline = time.monotonic() + 240
    while not ((folder / CHECKPOINT_FILE).exists() and checkpoint_of(folder)[0].step >= step):
        assert process.poll() is None, process.communicate()[1]
        assert time.monotonic() < deadline
        time.sleep(0.1)
