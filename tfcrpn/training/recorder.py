"""Everything that the chief does between steps: showing progress, validating and saving."""

import logging
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from tfcrpn.data.sources import Source
from tfcrpn.errors import InputError
from tfcrpn.model.network import TextNetwork
from tfcrpn.training.board import Board
from tfcrpn.training.checkpoints import Progress, save_checkpoint
from tfcrpn.training.optimisation import averaged_weights
from tfcrpn.training.plan import Plan
from tfcrpn.training.selection import Selection

log = logging.getLogger(__name__)

STEPS_PER_POINT = 20  # averaged into each point of the curves


class Diverged(InputError):
    def __init__(self, step: int) -> None:
        super().__init__(
            f"training diverged at step {step}: the loss or a weight is not finite. "
            "The last good checkpoint is kept; try a lower learning_rate"
        )


class Recorder:
    def __init__(
        self,
        plan: Plan,
        sources: Sequence[Source],
        folder: Path,
        network: TextNetwork,
        progress: Progress,
        checkpoint_seconds: float,
    ) -> None:
        self.plan, self.folder, self.network, self.progress = plan, folder, network, progress
        self.schedule = plan.recipe.schedule
        self.checkpoint_seconds, self.saved_at = checkpoint_seconds, progress.seconds
        self.board = Board(folder, progress.step)
        self.selection = Selection(plan, sources, folder, progress, self.board)
        self.recent: list[dict[str, float]] = []
        self.bar = tqdm(
            total=1,
            initial=self._done(),
            bar_format="{percentage:3.0f}%|{bar}| {elapsed}, {remaining} left{postfix}",
            smoothing=0,
            mininterval=1 if sys.stderr.isatty() else 60,
            maxinterval=60,
        )

    def begin(self) -> None:
        if self.progress.step == 0:
            self._checkpoint()  # claims the folder for this plan
            if self.plan.init:
                self._validate()  # so that fine-tuning never ends worse than it began

    def after_step(self, figures: dict[str, float]) -> None:
        self.recent.append(figures)
        if len(self.recent) == STEPS_PER_POINT or self._done() == 1:
            self._plot_recent()
        self.bar.update(self._done() - self.bar.n)
        due = int(self._done() * self.schedule.validations)
        if due > self.progress.validations:
            self.progress.validations, self.progress.is_finishing = due, self._done() == 1
            self._validate()
            self._checkpoint()
        elif self.progress.seconds - self.saved_at >= self.checkpoint_seconds:
            self._checkpoint()

    def finish(self) -> None:
        self.bar.close()
        self.selection.finish()
        self.progress.is_finishing = False
        self._checkpoint()
        log.info("%s", self.selection.summary())

    def close(self) -> None:
        self.bar.close()
        self.board.close()

    def _done(self) -> float:
        return self.schedule.progress(self.progress.step, self.progress.seconds)

    def _plot_recent(self) -> None:
        means = {
            name: float(np.mean([row[name] for row in self.recent])) for name in self.recent[0]
        }
        self.recent.clear()
        rate, seconds, waited = (means.pop(name) for name in ("rate", "seconds", "waited"))
        step, speed = self.progress.step, self.schedule.batch / seconds
        pace = {"learning_rate": rate, "images_a_second": speed, "data_wait": waited / seconds}
        self.board.scalars(step, "loss", means)
        self.board.scalars(step, "pace", pace)
        status = f"step {step}, loss {means['loss']:.3f}, {speed:.1f} images/s"
        self.bar.set_postfix_str(status, refresh=False)

    def _validate(self) -> None:
        self._require_finite()
        with self.bar.external_write_mode(sys.stderr):
            self.selection.offer(averaged_weights(self.network))

    def _checkpoint(self) -> None:
        self._require_finite()
        save_checkpoint(self.folder, self.plan, self.progress, self.network)
        self.saved_at = self.progress.seconds

    def _require_finite(self) -> None:
        # A finite loss can still have had a non-finite gradient.
        if not all(np.isfinite(weight).all() for weight in self.network.get_weights()):
            raise Diverged(self.progress.step)
