"""Giving each of a sweep's models a process of its own: here, or as a task of an array job."""

import fcntl
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from subprocess import PIPE, Popen
from threading import Thread

from nmexp.errors import UserError
from nmexp.interruptions import TRY_AGAIN, Interrupted
from nmexp.jobs.job import Job, installed
from nmexp.jobs.standard import LOGS
from nmexp.locks import try_lock
from nmexp.sweep.plan import Plan
from nmexp.sweep.work import note_failure

log = logging.getLogger("nmexp")


@contextmanager
def claimed(sweep: Path) -> Iterator[int]:
    """Wait until no other process runs this sweep here, and yield the descriptor of the lock."""
    sweep.mkdir(parents=True, exist_ok=True)
    with (sweep / ".lock").open("a") as lock:
        if not try_lock(lock):
            log.info("Waiting for another process of this sweep to end.")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()


def stop_with_parent() -> None:
    """In a worker, save and stop when the sweep's process is gone, even if that was killed."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)  # The parent holds the other end, and writes nothing.
        os.kill(os.getpid(), signal.SIGTERM)

    Thread(target=wait, daemon=True).start()


def run_here(plan: Plan, lock: int) -> None:
    """One at a time, so that a crash takes one model along, and the cells' times are comparable.

    Each worker shares the `lock`, so that a rerun waits for one that is still saving.
    """
    to_do = plan.to_do()
    for number, (model, cells) in enumerate(to_do.items(), 1):
        others = f" and {len(cells) - 1} more" * (len(cells) > 1)
        log.info("Model %d of %d, for %s%s.", number, len(to_do), cells[0].name, others)
        with Popen([*_command(plan, [model]), "--child"], stdin=PIPE, pass_fds=[lock]) as worker:
            try:
                status = worker.wait()
            except Interrupted:
                worker.terminate()
                worker.wait()  # It saves first.
                raise
        if status:
            how = f"was killed by signal {-status}" if status < 0 else f"ended with {status}"
            cause = "was stopped." if status == TRY_AGAIN else f"{how}. Is there enough memory?"
            left = [c for c in cells if not (c.results(plan.path) or c.failure(plan.path))]
            note_failure(plan.path, left, f"Its process {cause}")


def as_jobs(plan: Plan) -> list[Job]:
    """An array with a task for each model, and then the report."""
    if plan.cluster.nodes > 1:
        raise UserError("[cluster] nodes: each model of a sweep trains on one node. Set it to 1.")
    models, name = list(plan.to_do()), plan.path.resolve().name
    report = Job(
        name=f"report-{name}",
        command=[installed("nmexp"), "report", str(plan.path.absolute())],
        cluster=replace(plan.cluster, cpus=None, gpus=0),
        logs=plan.path / LOGS,
    )
    array = replace(report, name=f"sweep-{name}", command=_command(plan, models), resumes=True)
    return [replace(array, cluster=plan.cluster, tasks=len(models)), report] if models else [report]


def _command(plan: Plan, models: Sequence[str]) -> list[str]:
    return [
        installed("nmexp"),
        "sweep",
        str(plan.path.absolute()),
        *map("--task={}".format, models),
    ]
