"""The training loop: updates, validation, checkpoints and the reasons to stop."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nmexp.errors import UserError
from nmexp.network.checkpoint import Blueprint, Checkpoint, averaged, save_checkpoint
from nmexp.network.network import Network
from nmexp.training.best import AVERAGE, FINAL, LAST, BestCheckpoints
from nmexp.training.corpus import Corpus, token_count
from nmexp.training.monitor import Monitor
from nmexp.training.periods import Alarm
from nmexp.training.plan import Plan
from nmexp.training.schedules import Progress
from nmexp.training.step import TrainingStep
from nmexp.training.trainers import Trainer

MAX_SKIPPED_IN_A_ROW = 20

Validate = Callable[[str], tuple[float, Mapping[str, float]]]
"""Scores the current weights under a label for the log: the score that counts, then all."""

log = logging.getLogger("nmexp")


@dataclass
class Training:
    plan: Plan
    trainer: Trainer
    corpus: Corpus
    network: Network
    blueprint: Blueprint
    directory: Path
    best: BestCheckpoints
    validate: Validate | None
    step: int = 0
    _validated_step: int = -1

    def run(self) -> None:
        with Monitor(self.directory) as monitor:
            try:
                reason = self._update_until_stopped(monitor)
            except KeyboardInterrupt:
                self._save(self.directory / LAST)
                log.info("Interrupted at update %s; saved %s.", f"{self.step:,}", LAST)
                raise
            log.info("Stopped after %s updates: %s.", f"{self.step:,}", reason)
            self._save(self.directory / FINAL)
            self._validate(monitor)
        self._average()

    def _update_until_stopped(self, monitor: Monitor) -> str:
        plan, trainer = self.plan, self.trainer
        update_weights = TrainingStep(trainer, self.network, plan.random_seed)
        planned = self._planned_steps()
        target = next(iter(trainer.loss_weights)).name
        reporting, validating = Alarm(plan.logging_period), Alarm(plan.validation_period)
        started, batches, skipped, skipped_in_a_row = time.monotonic(), 0, 0, 0
        rate, reason = 0.0, f"epochs={plan.epochs}"

        def time_spent() -> float:
            return (time.monotonic() - started) / 60 / (plan.max_minutes or math.inf)

        for update in self.corpus.updates(trainer.batches_per_update, plan.epochs):
            self.step += 1
            batches += len(update.batches)
            rate = trainer.optimizer.rate(Progress(self.step, planned, time_spent()))
            before = time.monotonic()
            loss = update_weights(update.batches, self.step, rate)
            if math.isfinite(loss):
                skipped_in_a_row = 0
                monitor.count(
                    step=self.step,
                    epoch=update.epoch,
                    loss=loss,
                    tokens=token_count(update.batches, target),
                    seconds=time.monotonic() - before,
                    done=max(self.step / (planned or math.inf), time_spent()),
                )
            else:
                skipped, skipped_in_a_row = skipped + 1, skipped_in_a_row + 1
                log.warning("Skipped update %d as not finite (%d so far).", self.step, skipped)
                if skipped_in_a_row == MAX_SKIPPED_IN_A_ROW:
                    raise UserError("Training has diverged. Lower the learning rate, or clip.")
            if reporting.is_due(batches):
                monitor.report(self.step, rate)
                reporting.reset(batches)
            if validating.is_due(batches):
                self._validate(monitor)
                validating.reset(batches)
            if limit := self._limit_reached(time_spent()):
                reason = limit
                break
        monitor.report(self.step, rate)
        return reason

    def _limit_reached(self, time_spent: float) -> str | None:
        if self.step == self.plan.max_steps:
            return f"max_steps={self.step}"
        if time_spent >= 1:
            return f"max_minutes={self.plan.max_minutes}"
        if self.best.validations_since_best == self.plan.patience:
            return f"no better score in patience={self.plan.patience} validations"
        return None

    def _planned_steps(self) -> int | None:
        limits = [self.plan.max_steps]
        if self.plan.epochs is not None:
            # Later epochs differ from the first by a few batches at most.
            batches = len(self.corpus.epoch(1)) * self.plan.epochs
            limits.append(math.ceil(batches / self.trainer.batches_per_update))
        return min((limit for limit in limits if limit is not None), default=None)

    def _save(self, path: Path) -> None:
        arrays = self.network.arrays()
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise UserError("The weights have overflowed. Lower the learning rate, or clip.")
        save_checkpoint(path, arrays, self.blueprint, self.step)

    def _validate(self, monitor: Monitor) -> None:
        if self.validate is not None and self.step != self._validated_step:
            self._validated_step = self.step
            score, scores = self.validate(f"step {self.step}")
            monitor.plot(self.step, scores)
            self.best.offer(score, self._save)

    def _average(self) -> None:
        """The average becomes the run's default only if it validates better than its members."""
        if self.validate is not None and len(paths := self.best.paths) > 1:
            self.network.assign(averaged([Checkpoint(path) for path in paths]))
            self._save(self.directory / AVERAGE)
            score, _ = self.validate(f"the average of {len(paths)} checkpoints")
            if self.best.beats_all(score):
                self.best.choose(AVERAGE)
