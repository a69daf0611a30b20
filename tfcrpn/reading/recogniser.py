"""PP-OCRv6's recogniser, run by ONNX Runtime from the file that `rapidocr` installs."""

import functools
import importlib.util
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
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
LEAST_CONFIDENCE = 0.5  # the mean over a line's characters

# In pixels of the network's input.
HEIGHT = 48
STRIDE = 8  # between two CTC frames
WIDTH_STEP = 16  # only equal widths share a batch, so that no crop's text depends on another crop
BATCH_WIDTH = 512  # summed over a batch. Beyond it the activations leave the cache, and it slows
WIDEST = 3200  # attention is quadratic in the width, so longer lines are read in pieces


class PlacedText(str):
    """A text that knows where its characters are, in shares of its crop's length."""

    positions: np.ndarray

    def __new__(cls, text: str, positions: np.ndarray) -> Self:
        self = super().__new__(cls, text)
        self.positions = positions
        return self


class _Characters(NamedTuple):
    labels: np.ndarray
    positions: np.ndarray  # in pixels
    confidences: np.ndarray

    @property
    def confidence(self) -> float:
        return float(self.confidences.sum()) / max(len(self.confidences), 1)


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
    views = [(index, crop) for index, crop in enumerate(crops)]
    views += [(i, np.rot90(crop)) for i, crop in views if crop.shape[0] > TALL * crop.shape[1]]
    strips = [_resized(view) for _, view in views]

    alphabet = load_recogniser().alphabet
    texts, best = [""] * len(crops), [LEAST_CONFIDENCE] * len(crops)
    for (index, _), strip, read in zip(views, strips, _read_strips(strips), strict=True):
        if read.confidence > best[index]:
            text = "".join(alphabet[label] for label in read.labels.tolist())
            texts[index] = PlacedText(text, read.positions / strip.shape[1])
            best[index] = read.confidence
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


def _read_strips(strips: list[np.ndarray]) -> Iterator[_Characters]:
    spans = [list(itertools.pairwise(_cuts(strip))) for strip in strips]
    pieces = [strip[:, a:b] for strip, each in zip(strips, spans, strict=True) for a, b in each]
    results = iter(_read_pieces(pieces))
    for each in spans:
        parts = [
            (read.labels, read.positions + start, read.confidences)
            for (start, _), read in zip(each, results, strict=False)
        ]
        yield _Characters(*map(np.concatenate, zip(*parts, strict=True)))


def _cuts(strip: np.ndarray) -> list[int]:
    """The strip's two ends and, if it is too long, places between words at which to cut it."""
    cuts = [0]
    while strip.shape[1] - cuts[-1] > WIDEST:
        start = cuts[-1] + WIDEST // 2
        contrast = np.ptp(strip[:, start : start + WIDEST // 2 - HEIGHT, 1], axis=0)
        cuts.append(start + int(np.convolve(contrast, np.ones(STRIDE), "valid").argmin()))
    return [*cuts, strip.shape[1]]


def _read_pieces(pieces: list[np.ndarray]) -> list[_Characters]:
    widths = [math.ceil(piece.shape[1] / WIDTH_STEP) * WIDTH_STEP for piece in pieces]
    widest_first = sorted(range(len(pieces)), key=widths.__getitem__, reverse=True)
    batches = []
    for width, group in itertools.groupby(widest_first, widths.__getitem__):
        rows, size = list(group), max(BATCH_WIDTH // width, 1)
        batches += [rows[start : start + size] for start in range(0, len(rows), size)]

    def read(rows: list[int]) -> list[_Characters]:
        return _read_batch([pieces[row] for row in rows], widths[rows[0]])

    with ThreadPoolExecutor(usable_cores()) as pool:
        results = itertools.chain.from_iterable(pool.map(read, batches))
        by_row = dict(zip(widest_first, results, strict=True))
    return [by_row[row] for row in range(len(pieces))]


def _read_batch(pieces: list[np.ndarray], width: int) -> list[_Characters]:
    batch = np.zeros((len(pieces), 3, HEIGHT, width), np.float32)
    for row, piece in zip(batch, pieces, strict=True):
        row[..., : piece.shape[1]] = piece.transpose(2, 0, 1)[::-1] / np.float32(127.5) - 1  # BGR
    (chances,) = load_recogniser().session.run(None, {"x": batch})
    return [_best_path(each) for each in chances]


def _best_path(chances: np.ndarray) -> _Characters:
    """Greedy CTC decoding of (frames, labels), in which label 0 is the blank."""
    labels = chances.argmax(axis=1)
    frames = np.flatnonzero((labels != 0) & (np.diff(labels, prepend=0) != 0))
    return _Characters(labels[frames], (frames + 0.5) * STRIDE, chances[frames, labels[frames]])
