"""The jobs that train, tune and translate, each with its script in bin/."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from nmexp.errors import UserError
from nmexp.files import is_device, why_not_an_output
from nmexp.jobs.cluster import Cluster
from nmexp.jobs.job import Job, script

LOGS = "jobs"


def training(
    cluster: Cluster, run: Path, arguments: Sequence[str], environment: Mapping[str, str]
) -> Job:
    """`arguments` are those of `nmexp train`."""
    return Job(
        name=f"train-{run.resolve().name}",
        command=[script("nmexp-train-job"), *arguments],
        cluster=cluster,
        logs=run / LOGS,
        resumes=True,
        environment=environment,
    )


def tuning(cluster: Cluster, run: Path, runner: str | None) -> Job:
    return Job(
        name=f"tune-{run.resolve().name}",
        command=[script("nmexp-tune-job"), *_model(run, runner)],
        cluster=replace(cluster, nodes=1),
        logs=run / LOGS,
    )


def translation(
    cluster: Cluster, run: Path, runner: str | None, source: Path, output: Path, parts: int
) -> list[Job]:
    _check_translation(source, output, parts)

    def stage(name: str, *arguments: str) -> Job:
        return Job(
            name=f"{name}-{output.name}",
            command=[script("nmexp-translate-job"), name, str(output.absolute()), *arguments],
            cluster=replace(cluster, nodes=1),
            logs=output.parent / LOGS,  # The run may be read-only.
        )

    model = _model(run, runner)
    return [
        stage("split", str(source.absolute()), str(parts), *model),
        replace(stage("part", *model), tasks=parts),
        replace(stage("merge"), cluster=replace(cluster, nodes=1, cpus=None, gpus=0)),
    ]


def _model(run: Path, runner: str | None) -> list[str]:
    return [str(run.absolute()), *([f"--runner={runner}"] if runner else [])]


def _check_translation(source: Path, output: Path, parts: int) -> None:
    if parts < 1:
        raise UserError(f"--parts must be at least 1, not {parts}.")
    if not source.is_file() or is_device(source):
        raise UserError(f"{source} is not a file. Give the text to translate, plain or compressed.")
    if is_device(output):
        raise UserError(f"{output} cannot take the translation. Name a file.")
    if cause := why_not_an_output(output, [source]):
        raise UserError(cause)
    if (unfinished := Path(f"{output.resolve()}.nmexp-parts")).exists():
        raise UserError(
            f"{unfinished} holds an unfinished translation. Wait for its jobs, or delete it."
        )
