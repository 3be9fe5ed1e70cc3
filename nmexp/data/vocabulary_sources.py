"""The INI sections that give a SentencePiece vocabulary, and the base of all that give one."""

import dataclasses
import io
import logging
import random
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from nmexp.data.derived import DerivedFiles
from nmexp.data.processors.tags import language_rule, tag_of
from nmexp.data.text import Text, TextSetting, as_text, as_texts
from nmexp.data.vocabulary import WORD_START, Subwords, Vocabulary
from nmexp.errors import UserError, require
from nmexp.files import read_lines
from nmexp.keys import Section
from nmexp.machine import native_chatter_hidden
from nmexp.ranges import KeepProbability, PositiveInt

# SentencePiece skips longer lines, and its BPE trainer aborts on a word of 65,536 characters.
MAX_TRAINING_LINE_BYTES = 16_384
BYTE_PIECES = 256
TRAINING_THREADS = 8  # A unigram model depends on their number, so it is the same on any machine.

log = logging.getLogger("nmexp")


@dataclass(kw_only=True, eq=False)
class VocabularySource(Section, ABC):
    """Says where a vocabulary comes from. The run keeps its own copy."""

    name: str

    @abstractmethod
    def input_texts(self) -> Iterator[tuple[str, Text]]:
        """The files that this section reads, each with its key."""

    @abstractmethod
    def open(self, derived: DerivedFiles) -> Vocabulary: ...

    def _texts(self) -> list[Text]:
        return [text for _, text in self.input_texts()]


@dataclass(kw_only=True, eq=False)
class SubwordsFile(VocabularySource):
    """An existing SentencePiece model, with whatever normalisation it was trained with."""

    path: str

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        yield "path", as_text(self.path)

    def open(self, derived: DerivedFiles) -> Vocabulary:
        def copy(to: Path) -> None:
            first, *others = as_text(self.path).paths()
            if others:
                raise UserError(
                    f"[{self.name}] path: it matches {first} and {others[0]}. Name one."
                )
            shutil.copyfile(Subwords(first).path, to)

        return Subwords(derived.get("subwords.model", "copy", self._texts(), copy))


@dataclass(kw_only=True, eq=False)
class TrainedSubwords(VocabularySource):
    """A SentencePiece model of at most `size` pieces, trained on a sample of `data`.

    With `byte_fallback`, it has 256 more, which spell any character that `data` lacks.
    """

    data: TextSetting | Sequence[TextSetting]
    size: PositiveInt = 8000
    model_type: Literal["bpe", "unigram", "char", "word"] = "bpe"
    character_coverage: KeepProbability = 1.0
    byte_fallback: bool = True
    normalization: Literal["nmt_nfkc", "nfkc", "nmt_nfkc_cf", "nfkc_cf", "identity"] = "identity"
    keep_spaces: bool | None = None  # whether runs of spaces stay; by default, with "identity"
    normalization_rules: str | None = None
    sample_lines: PositiveInt = 1_000_000
    languages: Sequence[str] = ()  # whose tags are single pieces

    def __post_init__(self) -> None:
        require(*(language_rule("languages", each) for each in self.languages))

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        yield from (("data", text) for text in as_texts(self.data))
        if self.normalization_rules is not None:
            yield "normalization_rules", as_text(self.normalization_rules)

    def open(self, derived: DerivedFiles) -> Vocabulary:
        options: dict[str, Any] = {
            "vocab_size": self.size + BYTE_PIECES * self.byte_fallback,
            "model_type": self.model_type,
            "character_coverage": self.character_coverage,
            "byte_fallback": self.byte_fallback,
            "normalization_rule_name": self.normalization,
        }
        if self.keep_spaces or (self.keep_spaces is None and self.normalization == "identity"):
            options["remove_extra_whitespaces"] = False
        if self.languages:
            tags = (WORD_START + tag_of(each) for each in self.languages)
            options["user_defined_symbols"] = list(dict.fromkeys(tags))
        # Weights depend on the pieces, so a corpus that changes later must not retrain them.
        kept = dataclasses.replace(derived, sealed=True)
        return Subwords(
            kept.get(
                "subwords.model",
                [options, self.sample_lines],
                self._texts(),
                lambda to: self._train(options, to),
            )
        )

    def _train(self, options: dict[str, Any], output: Path) -> None:
        lines = sample_of(self.name, as_texts(self.data), self.sample_lines)
        rules = self.normalization_rules
        replacements = dict(_read_rules(as_text(rules).paths()[0])) if rules else {}
        output.write_bytes(train_sentencepiece(self.name, lines, options, replacements))
        if (pieces := len(Subwords(output)) - BYTE_PIECES * self.byte_fallback) < self.size:
            log.info("The text supports only %d of the %d pieces asked for.", pieces, self.size)


def train_sentencepiece(
    name: str, lines: list[str], options: dict[str, Any], replacements: dict[str, str] | None = None
) -> bytes:
    from sentencepiece import SentencePieceTrainer

    log.info("Training the subword model [%s].", name)
    model = io.BytesIO()
    try:
        with native_chatter_hidden():
            if replacements:
                options = dict(options)
                named = options.pop("normalization_rule_name")
                squeezes = options.pop("remove_extra_whitespaces", True)
                options["normalizer"] = _normalizer(named, replacements, squeezes)
            SentencePieceTrainer.train(
                sentence_iterator=iter(lines),
                model_writer=model,
                hard_vocab_limit=False,
                max_sentence_length=MAX_TRAINING_LINE_BYTES,
                num_threads=TRAINING_THREADS,
                **options,
            )
    except (RuntimeError, ValueError) as error:
        if needed := re.search(r"smaller than required_chars\. \d+ vs (\d+)", str(error)):
            spare = BYTE_PIECES * options.get("byte_fallback", False)
            raise UserError(
                f"[{name}] size: {options['vocab_size'] - spare} is too small for the text's "
                f"characters. Raise it to at least {int(needed[1]) - spare}, or lower "
                "character_coverage."
            ) from None
        raise UserError(f"[{name}] SentencePiece failed: {error}") from None
    return model.getvalue()


def sample_of(name: str, texts: Sequence[Text], size: int) -> list[str]:
    if not (
        lines := sample(filter(None, (x.strip() for text in texts for x in text.lines())), size)
    ):
        raise UserError(f"[{name}] data: there is no text to learn subwords from.")
    return lines


def sample(lines: Iterable[str], size: int) -> list[str]:
    """All of them or, if there are more, a uniform sample that is the same every time."""
    remaining, draws = iter(lines), random.Random(0)
    kept = list(islice(remaining, size))
    for seen, line in enumerate(remaining, size + 1):
        if (place := int(draws.random() * seen)) < size:
            kept[place] = line
    return kept


def _read_rules(path: Path) -> Iterator[tuple[str, str]]:
    """SentencePiece's own reader ends the process on a malformed rule."""
    for number, line in enumerate(read_lines(path), 1):
        if rule := line.partition("#")[0].replace("U+", "").strip(" "):
            try:
                source, target = (
                    "".join(chr(int(code, 16)) for code in side.split())
                    for side in rule.split("\t", 1)
                )
            except ValueError:
                raise UserError(
                    f"{path}:{number}: a normalisation rule is hexadecimal code points, a tab, "
                    "and the code points that replace them, such as 15F<tab>219."
                ) from None
            if source:
                yield source, target


def _normalizer(named: str, replacements: dict[str, str], squeezes_spaces: bool) -> Any:
    """The named rules, then the user's. Given a file, SentencePiece would drop the named ones."""
    from sentencepiece import SentencePieceNormalizer

    base = SentencePieceNormalizer(rule_name=named).decompile() if named != "identity" else []
    rules = replacements | {source: replacements.get(to, to) for source, to in base}
    return SentencePieceNormalizer(
        norm_map=list(rules.items()), remove_extra_whitespaces=squeezes_spaces
    )
