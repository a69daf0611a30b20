"""The training loop."""

import contextlib
import itertools
import logging
import math
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
from tqdm import tqdm

from tfcrpn.data.batches import Batches
from tfcrpn.data.sources import Source
from tfcrpn.errors import InputError
from tfcrpn.storage import Description, SavedModel, Weights, save_model
from tfcrpn.training.board import Board
from tfcrpn.training.checkpoints import Progress, find_checkpoint, restore, save_checkpoint
from tfcrpn.training.devices import OneDevice
from tfcrpn.training.optimisation import averaged_weights, build_network
from tfcrpn.training.pictures import stage_pictures
from tfcrpn.training.plan import Plan
from tfcrpn.training.validation import Validator

log = logging.getLogger(__name__)

STEPS_PER_LOG = 20


class Trainer:
    """Runs a plan in `folder`, or resumes it. Every worker has one, and only the chief writes."""

    def __init__(
        self,
        plan: Plan,
        sources: Sequence[Source],
        folder: Path,
        devices: OneDevice,
        start: Weights | None = None,
    ) -> None:
        self.plan, self.folder, self.devices = plan, folder, devices
        self.recipe = recipe = plan.recipe
        self.batches = Batches(
            sources, plan.mix, recipe.augmentation, recipe.architecture, recipe.objective, plan.seed
        )
        checkpoint = find_checkpoint(folder, plan)
        self.progress = checkpoint[0] if checkpoint else Progress()
        if devices.from_chief([self.progress.step]) != [self.progress.step]:
            raise InputError(f"{folder} differs from the chief's; --out must be on shared storage")

        keras.utils.set_random_seed(plan.seed)
        with devices.scope():
            self.network = build_network(recipe, mixed_precision=devices.has_gpu)
        if checkpoint:
            log.info("Resuming %s from step %d", folder, self.progress.step)
            restore(self.network, checkpoint[1])
        elif start:
            self.network.load_named_weights(start)
        elif recipe.imagenet:
            self.network.backbone.load_imagenet_weights()

        if devices.is_chief:
            self.validator = Validator(recipe, sources, plan.mix)
            if not self.validator.sets:
                log.warning("No validation picture has text, so the last weights will be kept")

    def run(self, workers: int, checkpoint_seconds: float) -> None:
        progress, schedule, devices = self.progress, self.recipe.schedule, self.devices
        requests = (devices.own_examples(i, schedule.batch) for i in itertools.count(progress.step))
        step = devices.compile_step(self.network)
        with contextlib.ExitStack() as stack:
            batches = stack.enter_context(
                contextlib.closing(self.batches.stream(requests, workers))
            )
            if devices.is_chief:
                self.board = stack.enter_context(
                    contextlib.closing(Board(self.folder, progress.step))
                )
                if not progress.step:
                    self._checkpoint()  # claims the folder for this plan
                    if self.plan.init:
                        self._validate()  # so that fine-tuning never ends worse than it began
            done = schedule.progress(progress.step, progress.seconds)
            bar = stack.enter_context(_progress_bar(done, shown=devices.is_chief))

            saved_at, recent = progress.seconds, []
            while done < 1:
                rate = schedule.rate_at(done)
                self.network.optimizer.learning_rate = rate
                began = time.monotonic()
                batch = next(batches)
                waited = time.monotonic() - began
                losses = step(batch)
                if not math.isfinite(losses["loss"]):
                    raise self._diverged()
                (seconds,) = devices.from_chief([time.monotonic() - began])
                progress.step += 1
                progress.seconds += seconds
                done = schedule.progress(progress.step, progress.seconds)
                if not devices.is_chief:
                    continue

                recent.append(losses | {"seconds": seconds, "waited": waited})
                if len(recent) == STEPS_PER_LOG or done == 1:
                    bar.set_postfix_str(self._log(recent, rate), refresh=False)
                    recent = []
                bar.update(done - bar.n)
                is_due = int(done * schedule.validations) > progress.validations
                if is_due:
                    self._validate()
                    progress.validations = int(done * schedule.validations)
                if is_due or progress.seconds - saved_at >= checkpoint_seconds:
                    self._checkpoint()
                    saved_at = progress.seconds
        devices.from_chief([0])  # a worker that left before the chief had saved would abort it

    def _log(self, recent: list[dict[str, float]], rate: float) -> str:
        means = {name: float(np.mean([row[name] for row in recent])) for name in recent[0]}
        seconds, waited = means.pop("seconds"), means.pop("waited")
        speed = self.recipe.schedule.batch / seconds
        pace = {"learning_rate": rate, "images_a_second": speed, "data_wait": waited / seconds}
        self.board.scalars(self.progress.step, "loss", means)
        self.board.scalars(self.progress.step, "pace", pace)
        return f"step {self.progress.step}, loss {means['loss']:.3f}, {speed:.1f} images/s"

    def _validate(self) -> None:
        """Saves the model if it is the best so far."""
        recipe, step, weights = self.recipe, self.progress.step, self._finite_weights()
        description = Description(
            recipe.architecture, recipe.decoding, step * recipe.schedule.batch
        )
        if self.validator.sets:
            report = self.validator(weights)
            log.info("Step %d: validation F %.4f", step, report.f)
            self.board.scalars(step, "validation", report.figures | {"f": report.f})
            mode = recipe.decoding.proposals
            for number, example in enumerate(report.examples):
                for name, picture in stage_pictures(
                    *example, mode, report.thresholds[mode]
                ).items():
                    self.board.picture(step, f"{name}/{number}", picture)
            if report.f < self.progress.best_f:
                return
            self.progress.best_f = report.f
            decoding = recipe.decoding.but(thresholds=report.thresholds)
            description = description.but(decoding=decoding, validation_f=report.f)
        save_model(self.folder, SavedModel(description, weights))

    def _checkpoint(self) -> None:
        self._finite_weights()
        save_checkpoint(self.folder, self.plan, self.progress, self.network)

    def _finite_weights(self) -> Weights:
        # A finite loss can still have a non-finite gradient.
        weights = averaged_weights(self.network)
        if not all(np.isfinite(weight).all() for weight in weights.values()):
            raise self._diverged()
        return weights

    def _diverged(self) -> InputError:
        return InputError(
            f"training diverged at step {self.progress.step}: the loss or a weight is not finite. "
            f"{self.folder} keeps its last good checkpoint; try a lower learning_rate"
        )


def _progress_bar(done: float, *, shown: bool) -> tqdm:
    layout = "{percentage:3.0f}%|{bar}| {elapsed}, {remaining} left{postfix}"
    return tqdm(
        total=1,
        initial=done,
        bar_format=layout,
        smoothing=0,
        mininterval=1 if sys.stderr.isatty() else 60,
        disable=not shown,
    )
