"""Runs a model's LiteRT file, which holds the whole inference graph. It needs no TensorFlow."""

import ctypes
import hashlib
import os
import queue
import weakref
from pathlib import Path
from typing import Any, Self

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tfcrpn._concurrency import usable_cores
from tfcrpn.engines import Arrays, Options
from tfcrpn.engines.silence import silence
from tfcrpn.errors import InputError

LITERT_FILE = "model.tflite"
INTERFACE = 1  # the version of the file's inputs and outputs
MOST_THREADS = 8  # for one picture; further cores take other pictures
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


def stamp_of(model_file: Path) -> str:
    """What a LiteRT file's description starts with if it was made from `model_file`."""
    return f"tfcrpn {INTERFACE}, from sha256 {hashlib.sha256(model_file.read_bytes()).hexdigest()}"


class LiteRtEngine:
    """An interpreter serves one thread at a time, so callers borrow one from a pool."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.name = "LiteRT, " + ("int8" if b", in int8" in content else "float32")
        self._start()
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

    def __reduce__(self) -> tuple[type[Self], tuple[bytes]]:
        return type(self), (self.content,)

    def __call__(self, pixels: np.ndarray, options: Options) -> Arrays:
        run = self._idle.get()
        try:
            run = run or self._new_runner()
            outputs = run(pixels=pixels, **options.arrays())
        finally:
            self._idle.put(run)
        return {name: outputs[name][: outputs[count]] for name, count in COUNTS.items()}

    def _start(self, *, is_forked: bool = False) -> None:
        cores = usable_cores()
        self._threads = min(cores, MOST_THREADS)
        self.concurrency = cores // self._threads
        self._runners: list[Any] = []
        # Last in, first out: a further interpreter is made only when calls overlap.
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        for _ in range(self.concurrency - 1):
            self._idle.put(None)
        self._idle.put(None if is_forked else self._new_runner())

    def _new_runner(self) -> Any:
        interpreter = Interpreter(model_content=self.content, num_threads=self._threads)
        with silence():  # it announces XNNPACK
            interpreter.allocate_tensors()
        self._runners.append(runner := interpreter.get_signature_runner())
        return runner

    def _restart_after_fork(self) -> None:
        # The interpreters' threads are gone, and freeing one would wait for them for ever.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._runners))
        self._start(is_forked=True)


_engines: weakref.WeakSet[LiteRtEngine] = weakref.WeakSet()


def _restart_engines() -> None:
    for engine in _engines:
        engine._restart_after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_engines)
