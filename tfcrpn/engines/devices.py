"""Whether there is a GPU, which TensorFlow uses and LiteRT does not."""

import functools
import importlib.util
import os
import shutil

from tfcrpn.engines.silence import silence, start_keras


@functools.cache
def has_gpu() -> bool:
    """Starts TensorFlow, which takes seconds, only on a machine with NVIDIA's driver."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if is_hidden or not shutil.which("nvidia-smi") or not importlib.util.find_spec("keras"):
        return False
    start_keras()
    import keras

    with silence():
        return any(name.startswith("gpu") for name in keras.distribution.list_devices())
