"""Showing how training goes: a progress bar on a terminal, a log, and TensorBoard."""

import logging
import sys
import time
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from nmexp.nn import tf

log = logging.getLogger("nmexp")


class Monitor:
    def __init__(self, directory: Path) -> None:
        self._events = tf.summary.create_file_writer(str(directory))
        self._bar = Progress(
            BarColumn(bar_width=20),
            TaskProgressColumn(),
            TextColumn("{task.description}"),
            console=Console(stderr=True),
            disable=not sys.stderr.isatty(),
            transient=True,
            refresh_per_second=2,
        )
        self._task = self._bar.add_task("starting", total=1)
        self._started = time.monotonic()
        self._status = ""
        self._start_period()

    def __enter__(self) -> "Monitor":
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bar.disable:  # Stopping prints an empty line where there is no terminal.
            self._bar.stop()
        self._events.close()

    def _start_period(self) -> None:
        self._loss_sum, self._tokens, self._seconds = 0.0, 0, 0.0

    def count(
        self, *, step: int, epoch: int, loss: float, tokens: int, seconds: float, done: float
    ) -> None:
        """Note one update; `done` is the share of the whole training that is over."""
        self._loss_sum += loss * tokens
        self._tokens += tokens
        self._seconds += seconds
        left = (time.monotonic() - self._started) * max(1 - done, 0) / done
        self._status = (
            f"epoch {epoch}, step {step}, loss {self._loss_sum / self._tokens:.3f}, "
            f"{self._tokens / self._seconds:,.0f} tokens/s, {timedelta(seconds=round(left))} left"
        )
        self._bar.update(self._task, completed=done, description=self._status)

    def report(self, step: int, rate: float) -> None:
        """Log the averages since the last report."""
        if self._tokens:
            # The bar shows the same, so a terminal is spared the line.
            log.log(logging.INFO if self._bar.disable else logging.DEBUG, "%s", self._status)
            self.plot(
                step,
                {
                    "train/loss": self._loss_sum / self._tokens,
                    "train/learning_rate": rate,
                    "train/tokens_per_second": self._tokens / self._seconds,
                },
            )
            self._start_period()

    def plot(self, step: int, values: Mapping[str, float]) -> None:
        with self._events.as_default(step):
            for name, value in values.items():
                tf.summary.scalar(name, value)
        self._events.flush()
