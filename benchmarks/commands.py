"""Every command and the Python interface, start to exit, on an input and on ten times as much."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from itertools import cycle, islice
from pathlib import Path

from benchmarks.base_size import command
from benchmarks.budgets import seconds_and_megabytes
from benchmarks.stored_output import lines_of
from nmexp.files import read_lines, write_lines

LINES = 1000
PYTHON = "import nmexp, sys; nmexp.load(sys.argv[1]).translate(map(str.strip, sys.stdin))"
DATASETS = """[main]
test_datasets=[<test>]
[test]
class=dataset.load
series=["source", "target"]
data=["source", "target"]"""
SWEEP = """extends="new/experiment.ini"
[sweep]
output="sweep"
trained=["new/run"]
[axis margin]
beam.score_margin={}
[beam]
weights=[0.3, 0.5]"""


def work(data: Path, run: Path, scale: int) -> Iterator[tuple[str, str, list[str]]]:
    """Each with its name and the size of its input. Later ones use what earlier ones write."""

    def write(name: str, lines: list[str], count: int) -> str:
        write_lines(Path(name), islice(cycle(lines), count))
        return name

    count, news = LINES * scale, data / "wmt22-en-de"
    write("source", lines_of(data, "multi30k/train.en"), count)
    write("target", lines_of(data, "multi30k/train.de"), count)
    write("mono", lines_of(data, "multi30k/mono.de"), 10 * count)
    write("reference", list(read_lines(news / "reference-B.de.gz")), count)
    systems = [write(p.stem, list(read_lines(p)), count) for p in sorted(news.glob("system-*"))[:3]]
    write_lines(Path("datasets.ini"), [DATASETS])
    write_lines(Path("sweep.ini"), [SWEEP.format(list(range(2, 2 + 2 * scale)))])

    lines, cells, ini = f"{count:,} lines", f"{2 * scale} cells", "new/experiment.ini"
    yield "`init`", lines, command("init", "new", "--source", "source", "--target", "target")
    yield "`check`", lines, command("check", ini)
    yield (
        "`submit --dry-run`",
        lines,
        command("submit", ini, "--dry-run", "-s", "cluster.scheduler=slurm"),
    )
    short = "-s", "max_steps=50"
    yield "`train`, 50 updates", lines, command("train", ini, *short)
    yield "`export`", lines, command("export", "new/run", "export")
    yield "`blanks`", lines, command("blanks", "new/run")
    yield "`sweep`, of searches", cells, command("sweep", "sweep.ini", *short)
    yield "`report`", cells, command("report", "sweep")
    yield "`run`", lines, command("run", run / "experiment.ini", "datasets.ini")
    yield "`translate`", lines, command("translate", run)
    yield "`translate --n-best 5`", lines, command("translate", run, "--n-best", "5")
    yield "`nmexp.load(...).translate`", lines, [sys.executable, "-c", PYTHON, str(run)]
    yield "`lm`", f"{10 * count:,} lines", command("lm", "mono", "--output", "lm.arpa")
    yield "`compare`, 3 systems", lines, command("compare", "-r", "reference", *systems)
    for method in ("mbr", "confusion"):
        yield f"`combine`, {method}", lines, command("combine", "--method", method, *systems)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with multi30k/ and wmt22-en-de/")
    parser.add_argument("run", type=Path, help="a run of experiments/multi30k/ctc.ini")
    options = parser.parse_args()
    data, run, rows = options.data.resolve(), options.run.resolve(), dict[str, list[str]]()
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for name, size, arguments in work(data, run, scale):
                spent, memory = seconds_and_megabytes(arguments, Path("source"))
                rows.setdefault(name, [size]).append(f"{spent:.1f} s, {memory:,.0f} MB")
                print(name, size, rows[name][-1], file=sys.stderr)
    print("| Command | Input | Time, memory | Ten times the input |\n|---|---|---|---|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
