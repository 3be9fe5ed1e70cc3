"""Sample translations and a table of scores, for the end of a command."""

import logging
import sys
from collections.abc import Iterator, Sequence

from nmexp.experiment.scoring import Result
from nmexp.files import is_device

log = logging.getLogger("nmexp")


def print_results(results: Sequence[Result], examples: int = 0) -> None:
    paths = [path for result in results for _, path in result.dataset.output_paths]
    # Translations that go to standard output must have it to themselves.
    stream = sys.stderr if any(map(is_device, paths)) else sys.stdout
    for result in results:
        text = "\n".join(["", *_examples(result, examples), *_table(result)])
        log.debug("%s", text)
        print(text, file=stream)


def _examples(result: Result, count: int) -> Iterator[str]:
    series = [*result.inputs.items()]
    series += [
        (f"{name} (output)" if name in result.inputs else name, lines)
        for name, lines in result.outputs.items()
    ]
    width = max(len(name) for name, _ in series)
    for index in range(min(count, len(series[0][1]))):
        yield from (f"{name:<{width}}  {lines[index]}" for name, lines in series)
        yield ""


def _table(result: Result) -> Iterator[str]:
    signatures = {
        metric: score.signature
        for scores in result.scores.values()
        for metric, score in scores.items()
    }
    rows = [[f"[{result.dataset.name}]", *signatures, "ms/sentence"]]
    for series, scores in result.scores.items():
        values = [f"{scores[name].value:.2f}" if name in scores else "" for name in signatures]
        spent = result.milliseconds.get(series)
        rows.append([series, *values, "" if spent is None else f"{spent:.2f}"])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for label, *cells in rows:
        yield "  ".join([label.ljust(first), *map(str.rjust, cells, widths)])
    overlaps = {series: str(each) for series, each in result.overlaps.items() if str(each)}
    if any(signatures.values()) or overlaps:
        yield ""
    yield from (f"Overlap for {series}: {overlap}" for series, overlap in overlaps.items())
    yield from (f"{metric}: {signature}" for metric, signature in signatures.items() if signature)
