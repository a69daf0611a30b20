"""Whether there is a GPU, which TensorFlow uses and LiteRT does not."""

import functools
import importlib.util
import os
import shutil

from tfcrpn.engines.silence import silence, start_keras


def has_nvidia_card() -> bool:
    """Whether its driver is installed, and the user has not hidden the card."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and bool(shutil.which("nvidia-smi"))


@functools.cache
def has_gpu() -> bool:
    """Starts TensorFlow, which takes seconds, only on a machine with NVIDIA's driver."""
    if not has_nvidia_card() or not importlib.util.find_spec("keras"):
        return False
    start_keras()
    import keras

    with silence():
        return any(name.startswith("gpu") for name in keras.distribution.list_devices())
