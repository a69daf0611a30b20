"""PP-OCRv6's recogniser, run by ONNX Runtime from the file that `rapidocr` installs."""

import functools
import importlib.util
import itertools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from PIL import Image

from tfcrpn._concurrency import usable_cores
from tfcrpn.errors import UsageError
from tfcrpn.reading.direction import TALL

Recogniser = Callable[[list[np.ndarray]], Sequence[str]]  # one text for each RGB crop

MODEL_FILE = "models/PP-OCRv6_rec_small.onnx"
LEAST_CONFIDENCE = 0.5
LEAST_SPACE = 0.2  # a space this likely beats the blank: the network drops more than it invents

# In pixels of the network's input.
HEIGHT = 48
STRIDE = 8  # between two CTC frames
WIDTH_STEP = 16  # only equal widths share a batch, so that no crop's text depends on another crop
BATCH_WIDTH = 512  # summed over a batch. Beyond it the activations leave the cache, and it slows
WIDEST = 3200  # attention is quadratic in the width, so longer lines are read in windows
OVERLAP = 320  # of two windows


class PlacedText(str):
    """A text that knows where its characters are, in shares of its crop's length."""

    positions: np.ndarray

    def __new__(cls, text: str, positions: np.ndarray) -> Self:
        self = super().__new__(cls, text)
        self.positions = positions
        return self


class _Frames(NamedTuple):
    """The likeliest label at each step along a strip, and its probability. Label 0 is the blank."""

    labels: np.ndarray
    confidences: np.ndarray


class _Model(NamedTuple):
    session: Any
    alphabet: list[str]  # by label


def choose_recogniser(text: bool | Recogniser) -> Recogniser | None:
    """What a detector's `text` argument stands for. Fails at once if that is not installed."""
    if callable(text):
        return text
    if text not in (True, False, None):
        raise UsageError(f"text is True, False or a function from crops to strings, not {text!r}")
    if not text:
        return None
    load_recogniser()
    return recognise


def recognise(crops: Sequence[np.ndarray]) -> list[str]:
    """The text of each upright RGB crop of a line, or "" where there is none that it can read."""
    # The network reads vertical lines from their top, lying on their left side. A tall crop may
    # also be one narrow character, so it is read both ways.
    views = list(enumerate(crops))
    views += [(i, np.rot90(crop)) for i, crop in views if crop.shape[0] > TALL * crop.shape[1]]
    strips = [_resized(view) for _, view in views]

    texts, best = [""] * len(crops), [LEAST_CONFIDENCE] * len(crops)
    for (index, _), strip, frames in zip(views, strips, _read_strips(strips), strict=True):
        text, confidence = _decode(frames, strip.shape[1])
        if confidence > best[index]:
            texts[index], best[index] = text, confidence
    return texts


@functools.cache
def load_recogniser() -> _Model:
    package = importlib.util.find_spec("rapidocr")
    file = Path(package.origin).parent / MODEL_FILE if package and package.origin else None
    if not (file and file.is_file() and importlib.util.find_spec("onnxruntime")):
        raise ModuleNotFoundError(
            "reading text needs the text extra: in a clone of tfcrpn, "
            "run `pip install '.[text]'`, or `pip install './lite[text]'` for the lite install"
        )
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a batch for each core is faster than all cores on one
    options.enable_mem_pattern = False  # it would keep a plan for every width
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    characters = session.get_modelmeta().custom_metadata_map["character"].splitlines()
    return _Model(session, ["", *characters, " "])


def _resized(crop: np.ndarray) -> np.ndarray:
    width = math.ceil(crop.shape[1] * HEIGHT / crop.shape[0])
    return np.asarray(Image.fromarray(crop).resize((width, HEIGHT), Image.Resampling.BILINEAR))


def _decode(frames: _Frames, width: int) -> tuple[PlacedText, float]:
    """Greedy CTC decoding. The confidence is the mean over the characters."""
    labels, alphabet = frames.labels, load_recogniser().alphabet
    starts = np.flatnonzero((labels != 0) & (np.diff(labels, prepend=0) != 0))
    text = "".join(alphabet[label] for label in labels[starts].tolist())
    confidence = frames.confidences[starts].sum() / max(len(starts), 1)
    return PlacedText(text, (starts + 0.5) * STRIDE / width), confidence


def _read_strips(strips: list[np.ndarray]) -> list[_Frames]:
    windows = [_windows(strip) for strip in strips]
    frames = iter(_read_windows([window for each in windows for window in each]))
    return [functools.reduce(_joined, itertools.islice(frames, len(each))) for each in windows]


def _windows(strip: np.ndarray) -> list[np.ndarray]:
    starts = range(0, max(strip.shape[1] - OVERLAP, 1), WIDEST - OVERLAP)
    return [strip[:, start : start + WIDEST] for start in starts]


def _joined(left: _Frames, right: _Frames) -> _Frames:
    """Joins two windows at a character that both read, near the middle of their overlap."""
    count = OVERLAP // STRIDE
    shared = right.labels[:count]
    differs = (shared != left.labels[-count:]) | (shared == 0)
    seam = (abs(np.arange(count) - count // 2) + count * differs).argmin()
    return _Frames(*(np.r_[a[: seam - count], b[seam:]] for a, b in zip(left, right, strict=True)))


def _read_windows(windows: list[np.ndarray]) -> list[_Frames]:
    widths = [math.ceil(window.shape[1] / WIDTH_STEP) * WIDTH_STEP for window in windows]
    widest_first = sorted(range(len(windows)), key=widths.__getitem__, reverse=True)
    batches = []
    for width, group in itertools.groupby(widest_first, widths.__getitem__):
        rows, size = list(group), max(BATCH_WIDTH // width, 1)
        batches += [rows[start : start + size] for start in range(0, len(rows), size)]

    def read(rows: list[int]) -> list[_Frames]:
        return _read_batch([windows[row] for row in rows], widths[rows[0]])

    with ThreadPoolExecutor(usable_cores()) as pool:
        results = itertools.chain.from_iterable(pool.map(read, batches))
        by_row = dict(zip(widest_first, results, strict=True))
    return [by_row[row] for row in range(len(windows))]


def _read_batch(windows: list[np.ndarray], width: int) -> list[_Frames]:
    batch = np.zeros((len(windows), 3, HEIGHT, width), np.float32)
    for row, window in zip(batch, windows, strict=True):
        row[..., : window.shape[1]] = window.transpose(2, 0, 1)[::-1] / np.float32(127.5) - 1  # BGR
    (chances,) = load_recogniser().session.run(None, {"x": batch})
    labels = chances.argmax(axis=2)
    confidences = np.take_along_axis(chances, labels[..., None], axis=2)[..., 0]
    labels[(labels == 0) & (chances[..., -1] > LEAST_SPACE)] = chances.shape[2] - 1
    return list(map(_Frames, labels, confidences))
