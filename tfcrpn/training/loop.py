"""The training loop."""

import contextlib
import itertools
import logging
import math
import time
from collections.abc import Iterator
from pathlib import Path

import keras

from tfcrpn.data.batches import Batch, Batches
from tfcrpn.errors import InputError
from tfcrpn.model.network import TextNetwork
from tfcrpn.training.checkpoints import Progress, load_checkpoint, lock, restore
from tfcrpn.training.devices import OneDevice
from tfcrpn.training.optimisation import build_network
from tfcrpn.training.plan import Plan, Run
from tfcrpn.training.recorder import Diverged, Recorder

log = logging.getLogger(__name__)

MOST_FAULTS = 10  # steps in a row whose loss is not finite; a GPU skips the odd one and goes on


def train(
    run: Run,
    folder: Path,
    devices: OneDevice,
    *,
    workers: int = 1,
    checkpoint_seconds: float = 60,
) -> TextNetwork | None:
    """Trains in `folder`, or resumes there. Every worker calls this, and only the chief writes.

    Returns the network as training left it, or None if the run was already complete.
    """
    plan, sources, start = run
    with contextlib.ExitStack() as stack:
        if devices.is_chief:
            stack.enter_context(lock(folder))
        begun, progress, state = load_checkpoint(folder) or (plan, Progress(), None)
        if begun != plan:
            raise InputError(f"{folder} was taken by another run while this one was starting")
        recipe, schedule = plan.recipe, plan.recipe.schedule
        if devices.from_chief([progress.step]) != [progress.step]:
            raise InputError(f"{folder} differs from the chief's; --out must be on shared storage")
        if schedule.progress(progress.step, progress.seconds) == 1 and not progress.is_finishing:
            log.info("%s is complete", folder)
            return None

        log.info("Training on %s", devices)
        how = recipe.augmentation, recipe.architecture, recipe.objective
        batches = Batches(sources, plan.shares, *how, plan.seed)
        requests = (devices.own_examples(i, schedule.batch) for i in itertools.count(progress.step))
        stream = stack.enter_context(contextlib.closing(batches.stream(requests, workers)))

        keras.utils.set_random_seed(plan.seed)
        with devices.scope():
            network = build_network(recipe, mixed_precision=devices.has_gpu)
        if state:
            log.info("Resuming %s from step %d", folder, progress.step)
            restore(network, state)
        elif start:
            for name, variable in network.named_variables().items():
                variable.assign(start.get(name, variable))
        elif recipe.imagenet:
            network.backbone.load_imagenet_weights()

        recorder = None
        if devices.is_chief:
            recorder = Recorder(plan, sources, folder, network, progress, checkpoint_seconds)
            stack.callback(recorder.close)
            recorder.begin()
        faults = 0
        for figures in _steps(network, devices.feed(stream), plan, progress, devices):
            faults = 0 if math.isfinite(figures["loss"]) else faults + 1
            if faults > MOST_FAULTS:
                raise Diverged(progress.step)
            if recorder:
                recorder.after_step(figures)
        if recorder:
            recorder.finish()
        devices.from_chief([0])  # a worker that left before the chief had saved would abort it
    return network


def _steps(
    network: TextNetwork,
    batches: Iterator[Batch],
    plan: Plan,
    progress: Progress,
    devices: OneDevice,
) -> Iterator[dict[str, float]]:
    """Trains until the budget is spent, advancing `progress`. Yields each step's figures."""
    schedule, step = plan.recipe.schedule, devices.compile_step(network)
    first_step = progress.step
    while (done := schedule.progress(progress.step, progress.seconds)) < 1:
        network.optimizer.learning_rate = rate = schedule.rate_at(done)
        began = time.monotonic()
        batch = next(batches)
        waited = time.monotonic() - began
        losses = step(batch)
        (seconds,) = devices.from_chief([time.monotonic() - began])
        if progress.step > first_step:  # or compiling would use up the warm-up
            progress.seconds += seconds
        progress.step += 1
        yield losses | {"rate": rate, "seconds": seconds, "waited": waited}
