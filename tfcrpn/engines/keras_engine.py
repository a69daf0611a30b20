"""Runs a stored model in Keras: on TensorFlow with the native ops, or on JAX."""

import os

import numpy as np
from keras import KerasTensor

from tfcrpn.config import Precision
from tfcrpn.engines import Arrays, Options
from tfcrpn.errors import UsageError
from tfcrpn.inference.boxes import Text
from tfcrpn.inference.pipeline import Pipeline, Stages
from tfcrpn.inference.scales import find_text
from tfcrpn.model.network import TextNetwork
from tfcrpn.model.storage import StoredModel
from tfcrpn.ops.runtime import compile_for_any_size, dtype_policy
from tfcrpn.ops.tensors import as_numpy

_IMPORTED_IN = os.getpid()


class KerasEngine:
    concurrency = 1

    def __init__(self, model: StoredModel, precision: Precision = "float32") -> None:
        _refuse_after_fork()
        self.name = f"Keras, {precision}"
        with dtype_policy(precision):
            network = TextNetwork(model.description.architecture, folded=True)
        network.load_named_weights(model.weights)
        self.pipeline = Pipeline(network, model.description.decoding)
        self._find = compile_for_any_size(self.find, "float32", "float32", "bool", "bool")
        self._stages = compile_for_any_size(self.pipeline)

    def find(self, pixels: KerasTensor, *options: KerasTensor) -> Text:
        """The whole inference graph, which exports trace too. It takes the fields of `Options`."""
        return find_text(self.pipeline, pixels, *options)

    def __call__(self, pixels: np.ndarray, options: Options) -> Arrays:
        _refuse_after_fork()
        return as_numpy(self._find(pixels, *options.arrays().values()))._asdict()

    def stages(self, pixels: np.ndarray) -> Stages:
        _refuse_after_fork()
        return as_numpy(self._stages(pixels))


def _refuse_after_fork() -> None:
    if os.getpid() != _IMPORTED_IN:
        raise UsageError(
            "this detector runs on Keras, which hangs in a forked process. Start workers with "
            'multiprocessing.get_context("spawn")'
        )
