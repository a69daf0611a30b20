"""Where a training step runs: one device, the GPUs of one machine, or several machines."""

import contextlib
import functools
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import keras
import numpy as np

from tfcrpn._concurrency import map_ahead, usable_cores
from tfcrpn.data.batches import Batch
from tfcrpn.engines.devices import has_nvidia_card
from tfcrpn.errors import UsageError
from tfcrpn.ops.runtime import ON_TENSORFLOW

if ON_TENSORFLOW:
    import tensorflow as tf

log = logging.getLogger(__name__)

StrategyName = Literal["auto", "mirrored", "multi-worker"]
Step = Callable[[Batch], dict[str, float]]


class OneDevice:
    """Keras's own training step, on any backend."""

    is_chief = True

    def __init__(self) -> None:
        self.has_gpu = bool(keras.distribution.list_devices()[0].lower().startswith("gpu"))
        if has_nvidia_card() and not self.has_gpu:
            cure = 'pip install ".[cuda]"' if ON_TENSORFLOW else 'pip install "jax[cuda13]"'
            log.warning("This machine's NVIDIA card is not in use. For CUDA's libraries: %s", cure)

    def __str__(self) -> str:
        return "one GPU" if self.has_gpu else f"the CPU ({usable_cores()} cores)"

    def scope(self) -> contextlib.AbstractContextManager:
        return contextlib.nullcontext()

    def own_examples(self, step: int, batch: int) -> range:
        """The numbers of the examples that this process contributes to a step."""
        return range(step * batch, (step + 1) * batch)

    def from_chief(self, values: Sequence[float]) -> list[float]:
        """The chief's values, for decisions that every worker must take alike."""
        return list(values)

    def feed(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Copies each batch to the GPU during the step before it."""
        if not self.has_gpu:
            return batches
        copy = functools.partial(keras.tree.map_structure, keras.ops.convert_to_tensor)
        return map_ahead(copy, batches, ThreadPoolExecutor(1), ahead=2)

    def compile_step(self, model: keras.Model) -> Step:
        return lambda batch: model.train_on_batch(*batch, return_dict=True)


class Distributed(OneDevice):
    """A `tf.distribute` strategy. Keras's `fit` fails on several workers, so steps run directly."""

    def __init__(self, strategy: "tf.distribute.Strategy") -> None:
        super().__init__()
        self.strategy = strategy
        self.local_replicas = len(strategy.extended.worker_devices)
        self.is_chief = strategy.extended.should_checkpoint
        ids = strategy.experimental_distribute_values_from_function(
            lambda context: context.replica_id_in_sync_group
        )
        self.first_replica = int(strategy.experimental_local_results(ids)[0])

    def __str__(self) -> str:
        count, kind = self.strategy.num_replicas_in_sync, "GPU" if self.has_gpu else "CPU"
        return f"{count} {kind} devices, {self.local_replicas} of them in this process"

    def scope(self) -> contextlib.AbstractContextManager:
        return self.strategy.scope()

    def own_examples(self, step: int, batch: int) -> range:
        each, extra = divmod(batch, self.strategy.num_replicas_in_sync)
        if extra:
            raise UsageError(
                f"a batch of {batch} does not divide among "
                f"{self.strategy.num_replicas_in_sync} devices; set --batch"
            )
        first = step * batch + self.first_replica * each
        return range(first, first + self.local_replicas * each)

    def from_chief(self, values: Sequence[float]) -> list[float]:
        own = np.array(values, np.float64) * self.is_chief / self.local_replicas
        return self._sum(self._spread(lambda _: own)).numpy().tolist()

    def feed(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        return batches  # each step splits its batch among the devices

    def compile_step(self, model: keras.Model) -> Step:
        @tf.function(reduce_retracing=True, autograph=False)
        def run(batch: Batch) -> dict[str, tf.Tensor]:
            logs = self.strategy.run(model.train_step, (batch,))
            return {name: self.strategy.reduce("mean", x, None) for name, x in logs.items()}

        def step(batch: Batch) -> dict[str, float]:
            model.reset_metrics()
            parts = tf.nest.map_structure(
                lambda whole: self._spread(np.split(whole, self.local_replicas).__getitem__), batch
            )
            return {name: float(value) for name, value in run(parts).items()}

        return step

    def _spread(self, part: Callable[[int], np.ndarray]) -> "tf.distribute.DistributedValues":
        return self.strategy.experimental_distribute_values_from_function(
            lambda context: tf.constant(part(context.replica_id_in_sync_group - self.first_replica))
        )

    def _sum(self, values: "tf.distribute.DistributedValues") -> "tf.Tensor":
        return self.strategy.reduce("sum", values, None)


def choose_devices(name: StrategyName) -> OneDevice:
    """Must be called before TensorFlow runs anything, or workers cannot find each other."""
    if not ON_TENSORFLOW:
        if name != "auto":
            raise UsageError(f"--strategy {name} needs Keras's TensorFlow backend")
        return OneDevice()
    if name == "multi-worker" or (name == "auto" and "TF_CONFIG" in os.environ):
        if "TF_CONFIG" not in os.environ:
            raise UsageError("--strategy multi-worker needs the cluster described in TF_CONFIG")
        return Distributed(tf.distribute.MultiWorkerMirroredStrategy())
    gpus = tf.config.list_logical_devices("GPU")
    if name == "mirrored" or len(gpus) > 1:
        return Distributed(tf.distribute.MirroredStrategy(gpus or tf.config.list_logical_devices()))
    return OneDevice()
