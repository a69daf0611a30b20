"""Loads the library that setup.py builds from custom_ops/, or says why it cannot be used."""

import contextlib
import contextvars
import ctypes
import functools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from tfcrpn.ops.runtime import ON_TENSORFLOW, has_tensorflow_kernels

FOLDER = Path(__file__).parent
LIBRARY = FOLDER / "libtfcrpn_ops.so"

_wanted = contextvars.ContextVar("native ops wanted", default=True)


def library() -> ModuleType | None:
    """The native ops, if the code being run or traced can use them."""
    return _load() if _wanted.get() and has_tensorflow_kernels() and not obstacle() else None


@contextlib.contextmanager
def turned_off() -> Iterator[None]:
    """What this thread runs or traces inside uses the portable forms."""
    token = _wanted.set(False)
    try:
        yield
    finally:
        _wanted.reset(token)


def obstacle() -> str | None:
    """Why the native ops are not in use, or None if they are."""
    if not ON_TENSORFLOW:
        return "Keras's backend is not TensorFlow"
    if os.environ.get("TFCRPN_NATIVE_OPS") == "0":
        return "TFCRPN_NATIVE_OPS=0 turns them off"
    return _load_failure(FOLDER / "build.json")


def cuda_state() -> str:
    """Whether the library, which must be in use, has CUDA kernels and can run them."""
    if error := json.loads((FOLDER / "build.json").read_text()).get("cuda_error"):
        return f"not built, because {error}"
    reason = _use_gpu()
    return f"built, but not in use, because {reason}" if reason else "in use on any GPU device"


def _use_gpu() -> str | None:
    """Registers the CUDA kernels with TensorFlow, or says why they cannot run."""
    use_gpu = getattr(ctypes.CDLL(str(LIBRARY)), "tfcrpn_use_gpu", None)
    if use_gpu is None:
        return "the library lacks them"
    use_gpu.restype = ctypes.c_char_p
    reason = use_gpu()
    return reason and reason.decode()


@functools.cache
def _load_failure(record: Path) -> str | None:
    import tensorflow as tf

    if not record.exists():
        return "they have not been built; install the package with pip"
    build = json.loads(record.read_text())
    if "error" in build:
        return f"they did not compile ({build['error']}); install a C++ compiler and reinstall"
    # Checked first, because loading a library built for another version can crash the process.
    if build["tensorflow"] != tf.__version__:
        return f"they were built for TensorFlow {build['tensorflow']}, and this is {tf.__version__}"
    try:
        _load()
    except tf.errors.OpError as error:
        return f"they did not load ({error.message})"
    return None


@functools.cache
def _load() -> ModuleType:
    import tensorflow as tf

    loaded = tf.load_op_library(str(LIBRARY))
    _use_gpu()

    @tf.RegisterGradient("TfcrpnRotatedRoiPool")
    def pool_gradient(op: Any, upstream: tf.Tensor) -> tuple[tf.Tensor, None]:
        settings = {name: op.get_attr(name) for name in ("size", "samples", "mode")}
        gradient = loaded.tfcrpn_rotated_roi_pool_grad(
            *op.inputs, *op.outputs, upstream, **settings
        )
        return gradient, None

    return loaded
