"""An n-gram model read by KenLM."""

import logging
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import kenlm

from nmexp.errors import UserError
from nmexp.files import written_aside
from nmexp.lm.contents import declared_order, for_kenlm, listed_words
from nmexp.lm.coverage import measure_coverage
from nmexp.lm.orders import order_problem, quiet_config

log = logging.getLogger("nmexp")

BUILD_COMMAND = "`nmexp lm TEXT --subwords MODEL --output FILE.arpa`"


class NgramModel:
    """An ARPA file, compressed or not, or a KenLM binary. `kenlm` scores in log10."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.kenlm: kenlm.Model = _load(path)

    def check_coverage(
        self, tokens: Sequence[str], sample: Mapping[str, int] | None = None, *, quiet: bool = False
    ) -> float:
        """Refuse a model of other units than `tokens`, the ones a translation can hold.

        `sample` counts the tokens of real target text. Returns the share of that text that the
        model knows or, without a sample, the share of `tokens`.
        """
        coverage = measure_coverage(self.kenlm, listed_words(self.path), tokens, sample)
        if mismatch := coverage.mismatch():
            raise UserError(
                f"{self.path}: the language model does not fit the vocabulary. It {coverage}. "
                f"{mismatch} Build one from target-language text with the translation model's "
                f"own subwords: {BUILD_COMMAND}."
            )
        log.log(
            logging.DEBUG if quiet else logging.INFO,
            "The language model %s %s.",
            self.path,
            coverage,
        )
        return coverage.share


def can_build_binary() -> bool:
    return shutil.which("build_binary") is not None


def cache_binary(arpa: Path, binary: Path) -> None:
    """Convert with KenLM's `build_binary`. The result scores the same and loads at once."""
    if not can_build_binary():
        raise UserError(f"build_binary is not on PATH. Install KenLM's programs, or use {arpa}.")
    with written_aside(binary) as aside, for_kenlm(arpa) as readable:
        done = subprocess.run(
            ["build_binary", readable.absolute(), aside],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            raise UserError(
                f"{arpa}: build_binary failed with status {done.returncode}: "
                f"{_cause(done.stderr)}. The ARPA file can be used as it is."
            )


def _load(path: Path) -> kenlm.Model:
    if not path.is_file():
        raise UserError(
            f"{path}: there is no such language model file. Correct the path, or build one: "
            f"{BUILD_COMMAND}."
        )
    order = declared_order(path)
    if order is not None and (problem := order_problem(order)):
        raise UserError(f"{path}: {problem}")
    try:
        with for_kenlm(path) as readable:
            return kenlm.Model(os.fsencode(readable), quiet_config())
    except OSError as error:
        complaint = str(error.__cause__ or error)
    except UnicodeDecodeError as error:  # KenLM's message quotes the file's bytes.
        complaint = error.object.decode(errors="replace")
    raise UserError(
        f"{path}: not a whole ARPA file or KenLM binary ({_cause(complaint)}). "
        f"Copy it again, or build one: {BUILD_COMMAND}."
    )


def _cause(complaint: str) -> str:
    """KenLM's message on one printable line, without its place in the C++ source."""
    cause = re.sub(r"(?s).* threw \w+( because `.*?')?\.", "", complaint)
    printable = "".join(letter if letter.isprintable() else " " for letter in cause)
    return " ".join(printable.split())[:300].rstrip(".")
