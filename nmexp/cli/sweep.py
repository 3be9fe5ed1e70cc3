"""Train and score every cell of a grid of settings, here or on a cluster, and report on them."""

import logging
import os
from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import TYPE_CHECKING

from nmexp.cli.options import add_experiment
from nmexp.errors import UserError
from nmexp.interruptions import Interruptions

if TYPE_CHECKING:
    from nmexp.sweep.plan import Plan

log = logging.getLogger("nmexp")


def add_arguments(parser: ArgumentParser) -> None:
    add_experiment(parser)
    parser.add_argument("--dry-run", action="store_true", help="only list the cells")
    parser.add_argument("--submit", action="store_true", help="run the cells as an array job")
    # The models of a written sweep, of which this process takes one.
    parser.add_argument("--task", action="append", help=SUPPRESS)
    parser.add_argument("--child", action="store_true", help=SUPPRESS)


def planned(options: Namespace) -> "Plan":
    from nmexp.catalog import CATALOG
    from nmexp.config.grid import Grid
    from nmexp.sweep.plan import Plan

    return Plan(Grid(options.experiment, CATALOG, options.set, options.var))


def run(options: Namespace) -> None:
    from nmexp.cli.submit import hand_over
    from nmexp.sweep.launch import as_jobs, claimed, run_here, stop_with_parent
    from nmexp.sweep.work import work_on

    interruptions = Interruptions()
    with interruptions.caught():
        if options.child:
            stop_with_parent()
        if options.task:
            number = int(os.environ.get("NMEXP_TASK") or 1) if len(options.task) > 1 else 1
            work_on(options.experiment, options.task[number - 1], interruptions)
            return
        plan = planned(options)
        for refusal in plan.refusals():
            log.warning("%s", refusal)
        jobs = as_jobs(plan) if options.submit else []
        if options.dry_run:
            _list(plan)
        elif options.submit:
            plan.write()
        if options.submit:
            hand_over(jobs, dry_run=options.dry_run)
        elif not options.dry_run:
            with claimed(plan.path) as lock:
                plan.write()
                run_here(plan, lock)
            _conclude(plan)


def _list(plan: "Plan") -> None:
    from nmexp.experiment.directory import RunDirectory

    states = {each.cell.name: "cannot run" if each.refusal else "finished" for each in plan.cells}
    to_do = plan.to_do()
    untrained = {m for m in to_do if not RunDirectory((plan.path / m).resolve()).is_finished()}
    for model, cells in to_do.items():
        states |= {cell.name: "decode" for cell in cells}
        states[cells[0].name] = "train" if model in untrained else "decode"
    width = max(map(len, states))
    for cell in plan.sweep.cells:
        model = os.path.normpath(plan.path / cell.model) if cell.model else ""
        print(f"{cell.name:<{width}}  {states[cell.name]:<10}  {model}".rstrip())
    waiting = sum(map(len, to_do.values()))
    print(f"Cells: {len(states)}. To do: {waiting}. Models to train: {len(untrained)}.")


def _conclude(plan: "Plan") -> None:
    from nmexp.cli import report

    parser = ArgumentParser()
    report.add_arguments(parser)
    cells = plan.sweep.cells
    failed = [cell for cell in cells if cell.results(plan.path) is None]
    if len(failed) < len(cells):
        report.run(parser.parse_args(["--", str(plan.path)]))
    if failed:
        causes = [f"{cell.name}: {cell.failure(plan.path)}" for cell in failed]
        heading = f"{len(failed)} of {len(cells)} cells failed. The same command tries them again."
        raise UserError("\n".join([heading, *causes]))
