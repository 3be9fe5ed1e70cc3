"""The training loop: updates, validation, checkpoints and the reasons to stop.

Every decision follows from the `State`, on which all the workers agree.
"""

import logging
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from nmexp.errors import UserError
from nmexp.interruptions import Interrupted, Interruptions
from nmexp.network.checkpoint import Checkpoint, averaged
from nmexp.training.best import AVERAGE, FINAL, LAST, BestCheckpoints
from nmexp.training.corpus import Batch, Corpus, Update, token_count
from nmexp.training.monitor import Monitor
from nmexp.training.periods import is_due
from nmexp.training.plan import Plan
from nmexp.training.saving import Saver
from nmexp.training.schedules import Progress, rate_at
from nmexp.training.state import State
from nmexp.training.step import TrainingStep
from nmexp.training.team import Team
from nmexp.training.trainers import Rotations, Trainer

MAX_SKIPPED_IN_A_ROW = 20
# In float16 the loss is scaled up, by as much as the gradients allow.
FIRST_LOSS_SCALE, STEPS_TO_DOUBLE_SCALE = 2.0**13, 2000

Validate = Callable[[str], tuple[float, Mapping[str, float]]]
"""Scores the weights under a label for the log: their merit, higher being better, then all."""

log = logging.getLogger("nmexp")


@dataclass
class Training:
    plan: Plan
    rotations: Sequence[Rotations]  # for each of the corpus's tasks
    steps: Mapping[Trainer, TrainingStep]
    corpus: Corpus
    state: State
    saver: Saver
    best: BestCheckpoints
    validate: Validate | None
    monitor: Monitor
    team: Team
    interruptions: Interruptions

    def run(self, metric: object = None) -> None:
        """`metric` describes the score of `validate`, which may not be the one used so far."""
        self._resumed_at = time.monotonic() - self.state.seconds
        with self.interruptions.held():
            if self.state.merits and self.validate and metric != self.state.metric:
                self.team.from_chief(self._score_again)
                self.state.improvements.append(True)  # Patience starts again.
                self.state.is_finished = False
            self.state.metric = metric
            with self.monitor:
                reason = self._update_until_stopped()
            steps = f"{self.state.step:,}"
            if self.state.is_finished:
                log.info("Already finished, after %s updates: %s.", steps, reason)
            else:
                log.info("Stopped after %s updates: %s.", steps, reason)
                self._finish()

    def _update_until_stopped(self) -> str:
        plan, state, size = self.plan, self.state, next(iter(self.steps)).batches_per_update
        limits = [plan.max_steps]
        if plan.epochs is not None:
            limits.append(math.ceil(self.corpus.batches_per_epoch() * plan.epochs / size))
        planned = min((limit for limit in limits if limit is not None), default=None)
        if state.validation_is_due:
            self._validate()
        for update in self.corpus.updates(size, plan.epochs, state.position):
            if limit := self._limit_reached():
                return limit
            self._update(update, planned)
            clocks, signals = self.team.gathered(self._clock(), self.interruptions.received).T
            state.seconds = float(clocks[0])
            if self._is_due("logging_period"):
                self.monitor.report()
            state.validation_is_due = self._is_due("validation_period")
            if self._is_due("checkpoint_period") or state.validation_is_due or signals.any():
                self._save_state()
            if signals.any():
                log.info("Interrupted at update %s; saved %s.", f"{state.step:,}", LAST)
                raise Interrupted(int(signals.max()))
            if state.validation_is_due:
                self._validate()
        return self._limit_reached() or f"epochs={plan.epochs}"

    def _update(self, update: Update, planned: int | None) -> None:
        state, before = self.state, time.monotonic()
        work: dict[tuple[int, int], tuple[Trainer, list[Batch]]] = {}
        for batch, task in zip(update.batches, update.tasks, strict=True):
            for at, rotation in enumerate(self.rotations[task]):
                trainer = rotation[state.step % len(rotation)]
                work.setdefault((task, at), (trainer, []))[1].append(batch)
        state.step, state.position, state.is_finished = state.step + 1, update.following, False
        state.batches += len(update.batches)
        epoch, time_spent = state.position.epoch, self._time_spent()
        progress = Progress(state.step, planned, time_spent, epoch, state.improvements)
        losses = [self.steps[each](own, progress, state.loss_scale) for each, own in work.values()]
        if not math.isfinite(sum(losses)):
            self._skip()
            return
        state.skipped_in_a_row = 0
        if self.saver.network.precision == "float16" and state.step % STEPS_TO_DOUBLE_SCALE == 0:
            state.loss_scale *= 2
        trainer, batches = next(iter(work.values()))
        self.monitor.count(
            step=state.step,
            epoch=epoch,
            loss=losses[0],
            rate=rate_at(trainer.optimizer.learning_rate, progress),
            tokens=token_count(batches, next(iter(trainer.loss_weights)).name),
            seconds=time.monotonic() - before,
            done=progress.done,
        )

    def _skip(self) -> None:
        state = self.state
        state.skipped += 1
        if state.loss_scale > 1:
            state.loss_scale /= 2
            log.debug("Skipped update %d; the loss scale is now %g.", state.step, state.loss_scale)
            return
        state.skipped_in_a_row += 1
        log.warning("Skipped update %d as not finite (%d so far).", state.step, state.skipped)
        if state.skipped_in_a_row >= MAX_SKIPPED_IN_A_ROW:
            raise UserError(
                "Training has diverged. Lower the learning rate, or clip, in a new run; its "
                "initial_variables may name this one."
            )

    def _clock(self) -> float:
        return time.monotonic() - self._resumed_at

    def _time_spent(self) -> float:
        return self.state.seconds / 60 / (self.plan.max_minutes or math.inf)

    def _is_due(self, period: str) -> bool:
        """If so, the period starts again."""
        now = self.state.batches, self.state.seconds
        if due := is_due(getattr(self.plan, period), self.state.last_done.get(period, (0, 0)), now):
            self.state.last_done[period] = now
        return due

    def _limit_reached(self) -> str | None:
        plan = self.plan
        if self.state.step >= (plan.max_steps or math.inf):
            return f"max_steps={plan.max_steps}"
        if self._time_spent() >= 1:
            return f"max_minutes={plan.max_minutes}"
        if self.state.validations_since_best >= (plan.patience or math.inf):
            return f"no better score in patience={plan.patience} validations"
        return None

    def _save_state(self) -> None:
        self.team.from_chief(partial(self.saver.state, self.state))

    def _validate(self) -> None:
        """The state is saved before this, so that a resumed run can do it again."""
        state = self.state
        if self.validate is not None:
            state.improvements.append(bool(self.team.from_chief(self._offer_weights)))
            state.seconds = float(self.team.gathered(self._clock())[0, 0])
            state.last_done["validation_period"] = state.batches, state.seconds
        state.validation_is_due, state.validated_step = False, state.step

    def _merit(self, label: str) -> tuple[float, Mapping[str, float]]:
        assert self.validate
        with self.interruptions.held(False):
            merit, scores = self.validate(label)
        return -math.inf if math.isnan(merit) else merit, scores

    def _score_again(self) -> None:
        """Choose among the checkpoints that were kept by the new metric."""
        log.info("The validation metric has changed, so the best checkpoints are scored again.")
        network, merits = self.saver.network, self.state.merits
        latest = network.arrays()
        for path in self.best.paths:
            network.assign(Checkpoint(path).arrays())
            merits[path.name] = self._merit(path.name)[0]
        network.assign(latest)
        self.best.choose_best()
        if self.state.validated_step == self.state.step:
            is_kept = any(Checkpoint(path).step == self.state.step for path in self.best.paths)
            if not is_kept:
                self._offer_weights()

    def _offer_weights(self) -> bool:
        """Whether they are the best so far."""
        step = self.state.step
        merit, scores = self._merit(f"step {step}")
        self.monitor.plot(step, scores)
        if is_best := self.best.beats_all(merit):
            self.saver.parts(step)
        self.best.offer(merit, partial(self.saver.weights, step=step))
        return is_best

    def _finish(self) -> None:
        if self.validate is not None and self.state.validated_step != self.state.step:
            self.state.validation_is_due = True
            self._save_state()
            self._validate()
        self.team.from_chief(self._save_results)
        self.state.is_finished = True
        self._save_state()

    def _save_results(self) -> None:
        """The average becomes the run's default only if it validates better than its members."""
        saver, step = self.saver, self.state.step
        saver.weights(saver.directory / FINAL, step)
        if self.validate is None:
            saver.parts(step)
        elif len(paths := self.best.paths) > 1:
            final = saver.network.arrays()
            saver.network.assign(averaged([Checkpoint(path) for path in paths]))
            saver.weights(saver.directory / AVERAGE, step)
            if self.best.beats_all(self._merit(f"the average of {len(paths)} checkpoints")[0]):
                self.best.choose(AVERAGE)
            saver.network.assign(final)
