"""TensorFlow and LiteRT greet on standard error as they start, and no setting stops all of it."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from tfcrpn.errors import needing_full_install

_lock = threading.RLock()  # two threads would each restore what the other had replaced


@contextlib.contextmanager
def silence() -> Iterator[None]:
    """Discards what the whole process writes to standard error meanwhile."""
    if sys.__stderr__ is None:  # as in a windowed program
        yield
        return
    with _lock, Path(os.devnull).open("wb") as discarded:
        sys.__stderr__.flush()
        stderr = os.dup(2)
        os.dup2(discarded.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


def start_keras() -> None:
    """Imports Keras and its backend quietly."""
    if "keras" not in sys.modules:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        with needing_full_install(), silence():
            import keras  # noqa: F401
