"""Runs a model's LiteRT file, which holds the whole inference graph. It needs no TensorFlow."""

import ctypes
import functools
import hashlib
import os
import queue
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Self

import numpy as np
from ai_edge_litert.interpreter import Interpreter, SignatureRunner

from tfcrpn._concurrency import usable_cores
from tfcrpn.engines import Arrays, Options
from tfcrpn.engines.silence import silence
from tfcrpn.errors import InputError

LITERT_FILE = "model.tflite"
INTERFACE = 1  # the version of the file's inputs and outputs
MOST_THREADS = 8  # for one picture; further cores take other pictures
KEPT_PIXELS = 32_000_000  # an interpreter never shrinks, so one that saw more is let go
# LiteRT's Python API cannot return an empty array. So each of these outputs ends in a spare row,
# and another output counts its real ones.
COUNTS = {
    "quads": "count",
    "scores": "count",
    "line": "count",
    "line_quads": "line_count",
    "line_scores": "line_count",
    "regions": "region_count",
}

_engines: "weakref.WeakSet[LiteRtEngine]" = weakref.WeakSet()
_interpreters: weakref.WeakSet[Interpreter] = weakref.WeakSet()


def stamp_of(model_file: Path) -> str:
    """What a LiteRT file's description starts with if it was made from `model_file`."""
    return f"tfcrpn {INTERFACE}, from sha256 {hashlib.sha256(model_file.read_bytes()).hexdigest()}"


class LiteRtEngine:
    """An interpreter serves one thread at a time, so callers borrow one from a pool."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.name = "LiteRT, " + ("int8" if b", in int8" in content else "float32")
        self._empty_pool()
        self._idle.put(self._idle.get() or self._new_runner())  # a damaged file fails here
        _engines.add(self)

    @classmethod
    def beside(cls, model_file: Path) -> Self | None:
        """The engine of the LiteRT file in a model's folder, unless that is missing or stale."""
        file = model_file.with_name(LITERT_FILE)
        content = file.read_bytes() if file.is_file() else b""
        if not content or stamp_of(model_file).encode() not in content:
            return None
        try:
            return cls(content)
        except ValueError as error:
            raise InputError(f"{file}: damaged ({error}). Delete it, or export it again") from None

    def __reduce__(self) -> tuple[Callable[[bytes], "LiteRtEngine"], tuple[bytes]]:
        return _unpickled, (self.content,)

    def __call__(self, pixels: np.ndarray, options: Options) -> Arrays:
        run, is_reusable = self._idle.get(), False
        try:
            run = run or self._new_runner()
            outputs = run(pixels=pixels, **options.arrays())
            is_reusable = pixels.size <= 3 * KEPT_PIXELS
        finally:
            self._idle.put(run if is_reusable else None)
        return {name: outputs[name][: outputs[count]] for name, count in COUNTS.items()}

    def _empty_pool(self) -> None:
        self.concurrency = max(usable_cores() // MOST_THREADS, 1)
        # Last in, first out: None becomes a further interpreter only when calls overlap.
        self._idle: queue.LifoQueue[SignatureRunner | None] = queue.LifoQueue()
        for _ in range(self.concurrency):
            self._idle.put(None)

    def _new_runner(self) -> SignatureRunner:
        threads = min(usable_cores(), MOST_THREADS)
        interpreter = Interpreter(model_content=self.content, num_threads=threads)
        with silence():  # it announces XNNPACK
            interpreter.allocate_tensors()
        _interpreters.add(interpreter)
        return interpreter.get_signature_runner()


@functools.lru_cache(maxsize=1)
def _unpickled(content: bytes) -> LiteRtEngine:
    """A process pool sends the detector anew with every task."""
    return LiteRtEngine(content)


def _after_fork() -> None:
    # The interpreters' threads are gone, and freeing one would wait for them for ever.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(list(_interpreters)))
    for engine in _engines:
        engine._empty_pool()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
