"""Keeping the best model of a run in its folder, and telling the user what that is."""

import logging
import shlex
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfcrpn import evaluation
from tfcrpn.data.batches import draw_readable
from tfcrpn.data.sources import Source
from tfcrpn.model.storage import SHIPPED, Description, StoredModel, Weights, load_model, save_model
from tfcrpn.ops.runtime import ON_TENSORFLOW
from tfcrpn.training.board import Board
from tfcrpn.training.checkpoints import Progress
from tfcrpn.training.pictures import stage_pictures
from tfcrpn.training.plan import Plan
from tfcrpn.training.validation import Report, Validator, make_validator

log = logging.getLogger(__name__)

SHOWN = 3  # pictures of each set, in TensorBoard
STAGED = 20  # likewise, that the recall of proposals is measured on
CALIBRATION_PICTURES = 24


class Selection:
    def __init__(
        self, plan: Plan, sources: Sequence[Source], folder: Path, progress: Progress, board: Board
    ) -> None:
        self.recipe, self.folder, self.progress, self.board = plan.recipe, folder, progress, board
        self.plan, self.sources, self.mode = plan, sources, plan.recipe.decoding.proposals
        self.validator = make_validator(plan.recipe, sources[: len(plan.mix)], plan.mix)
        if not self.validator:
            log.warning("There is no text to validate on, so the last weights will be kept")

    def offer(self, weights: Weights) -> None:
        """Saves these weights, of the present step, if they are the best so far."""
        progress, decoding = self.progress, self.recipe.decoding
        seen = progress.step * self.recipe.schedule.batch
        description = Description(self.recipe.architecture, decoding, seen)
        if self.validator:
            self.validator.load(weights)
            # The starting model is scored as it is used: at its own threshold.
            given = None if progress.step else decoding.thresholds.get(self.mode, 0.5)
            report = self.validator(self.mode, given)
            self._show(report, self.validator)
            if not progress.step:
                progress.start_f = report.f
            if report.f < progress.best_f:
                return
            progress.best_f = report.f
            decoding = decoding.but(thresholds=decoding.thresholds | {self.mode: report.threshold})
            description = description.but(decoding=decoding, validation_f=report.f)
        progress.best_step = progress.step
        save_model(self.folder, StoredModel(description, weights))

    def finish(self) -> None:
        """Gives the kept model the other modes' thresholds, and a LiteRT file."""
        description, weights = load_model(self.folder)
        if self.validator and self.progress.best_step != 0:
            self.validator.load(weights)
            thresholds = description.decoding.thresholds | {
                mode: self.validator.best_threshold(mode)
                for mode in description.architecture.modes
                if mode != self.mode
            }
            decoding = description.decoding.but(thresholds=thresholds)
            save_model(self.folder, StoredModel(description.but(decoding=decoding), weights))
        if self.recipe.litert and ON_TENSORFLOW:
            from tfcrpn.engines.conversion import add_litert_file

            rng = np.random.default_rng(self.plan.seed)
            numbers = rng.choice(len(self.sources), CALIBRATION_PICTURES, p=self.plan.shares)
            pictures = [draw_readable(self.sources[number], rng).image for number in numbers]
            add_litert_file(self.folder, pictures, self.validator.f_of if self.validator else None)

    def summary(self) -> str:
        progress, lines = self.progress, []
        if progress.best_step == 0:
            lines.append("No step beat the starting model, so that was kept")
        elif progress.best_step:  # formats 1 to 3 do not say
            lines.append(f"Kept step {progress.best_step:,} of {progress.step:,}")
        if self.validator:
            samples = [sample for each in self.validator.sets for sample in each.samples]
            labels = sum(int((~sample.ignored).sum()) for sample in samples)
            before = "" if progress.start_f is None else f"{progress.start_f:.3f} before, and "
            lines.append(
                f"Validation F: {before}{progress.best_f:.3f} now, "
                f"on {len(samples):,} pictures with {labels:,} labels"
            )
        # A bare `words` or `lines` would name the shipped model.
        folder = f"./{self.folder}" if str(self.folder) in SHIPPED else str(self.folder)
        lines.append(f"To use it: tfcrpn detect PICTURES --model {shlex.quote(folder)}")
        return "\n".join(lines)

    def _show(self, report: Report, validator: Validator) -> None:
        step, stages_of = self.progress.step, validator.stages()
        log.info("Step %d: validation F %.4f", step, report.f)
        self.board.scalars(step, "validation", {"f": report.f, "threshold": report.threshold})
        pictures = []
        for name, samples, *_ in validator.sets:
            score, proposals = report.scores[name], []
            for index, sample in enumerate(samples[:STAGED]):
                stages = stages_of(sample)
                proposals.append(stages.proposals[self.mode].quads)
                if index < SHOWN:
                    pictures.append(stage_pictures(sample, stages, report.found[name][index].quads))
            figures = {"precision": score.precision, "recall": score.recall, "f": score.f}
            figures["proposal_recall"] = evaluation.proposal_recall(samples[:STAGED], proposals)
            self.board.scalars(step, f"validation/{name}/{self.mode}", figures)
        for number, views in enumerate(pictures):
            for view, pixels in views.items():
                self.board.picture(step, f"{view}/{number}", pixels)
