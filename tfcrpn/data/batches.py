"""Training batches. Each example depends only on the seed and its number, whoever makes it."""

import contextlib
import functools
import logging
import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tfcrpn._concurrency import map_ahead
from tfcrpn.config import COARSEST_STRIDE, PADDING_GREY, Architecture, Objective
from tfcrpn.data.augmentation import Augmentation, augment
from tfcrpn.data.labels import Example
from tfcrpn.data.sources import Source
from tfcrpn.data.targets import Arrays, make_targets
from tfcrpn.errors import InputError

Batch = tuple[np.ndarray, Arrays]

MOST_UNREADABLE = 50


@dataclass(frozen=True)
class Batches:
    sources: Sequence[Source]
    shares: Sequence[float]  # of the examples, for each source; they sum to 1
    augmentation: Augmentation
    architecture: Architecture
    objective: Objective
    seed: int

    def make(self, examples: range) -> Batch:
        """The examples with these numbers, padded to one size: images and their targets."""
        rngs = [np.random.default_rng([self.seed, number]) for number in examples]
        views = []
        for rng in rngs:
            source = self.sources[rng.choice(len(self.sources), p=self.shares)]
            views.append(augment(draw_readable(source, rng), self.augmentation, rng))

        largest = np.array([view.image.shape[:2] for view in views], int).max(axis=0)
        height, width = largest + -largest % COARSEST_STRIDE
        images = np.full((len(views), height, width, 3), PADDING_GREY, np.uint8)
        targets = []
        for slot, view, rng in zip(images, views, rngs, strict=True):
            slot[: view.image.shape[0], : view.image.shape[1]] = view.image
            targets.append(
                make_targets(view, (height, width), self.architecture, self.objective, rng)
            )
        return images, {name: np.stack([each[name] for each in targets]) for name in targets[0]}

    def stream(self, requests: Iterable[range], workers: int) -> Generator[Batch]:
        """Makes batches ahead of time in `workers` processes, and yields them in order."""
        # A forked copy of a process that runs TensorFlow or JAX can deadlock.
        context = multiprocessing.get_context("spawn")
        # Batches come back as short-lived files, because a pipe is too slow to feed a GPU.
        with tempfile.TemporaryDirectory(prefix="tfcrpn-batches-") as spool:
            pool = ProcessPoolExecutor(workers, context, _start_worker, (self, spool))
            folders = map_ahead(_make_in_worker, requests, pool, ahead=2 * workers + 2)
            with contextlib.closing(folders):
                yield from map(_collect, folders)


def draw_readable(source: Source, rng: np.random.Generator) -> Example:
    for _ in range(MOST_UNREADABLE):
        try:
            return source.draw(rng)
        except InputError as error:
            _warn_once(f"Skipping {error}")
    raise InputError(f"{source.name}: {MOST_UNREADABLE} pictures in a row could not be read")


_warn_once = functools.cache(logging.getLogger(__name__).warning)
_batches: Batches
_spool: str


def _start_worker(batches: Batches, spool: str) -> None:
    global _batches, _spool
    _batches, _spool = batches, spool
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the trainer handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A trainer that is killed outright cannot stop its workers."""
    if parent := multiprocessing.parent_process():
        parent.join()
        shutil.rmtree(_spool, ignore_errors=True)
        os._exit(1)


def _make_in_worker(examples: range) -> Path:
    images, targets = _batches.make(examples)
    folder = Path(tempfile.mkdtemp(dir=_spool))
    for name, array in (targets | {"images": images}).items():
        np.save(folder / name, array)
    return folder


def _collect(folder: Path) -> Batch:
    arrays = {path.stem: np.asarray(np.load(path, "c")) for path in sorted(folder.iterdir())}
    shutil.rmtree(folder)
    return arrays.pop("images"), arrays
