"""The INI section that makes a vocabulary of a corpus's most frequent words."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

from nmexp.data.dataset import Dataset
from nmexp.data.derived import DerivedFiles
from nmexp.data.text import Recipe, Text, combined
from nmexp.data.vocabulary import SPECIAL_TOKENS, split_words
from nmexp.data.word_lists import WordListSource
from nmexp.errors import UserError, require, suggest
from nmexp.files import user_path, why_not_an_output, write_lines
from nmexp.keys import NoEffect
from nmexp.ranges import NonNegativeFloat, NonNegativeInt, Range

log = logging.getLogger("nmexp")


@dataclass(kw_only=True, eq=False)
class CountedWords(WordListSource):
    """`max_size` counts the four special tokens. Equally frequent words go in code point order."""

    datasets: Sequence[Dataset]
    series_ids: Sequence[str]
    max_size: Annotated[int, Range("at least 5", lambda size: size > len(SPECIAL_TOKENS))]
    min_freq: NonNegativeInt | None = None
    save_file: str | None = None
    overwrite: bool = False
    unk_sample_prob: NoEffect[NonNegativeFloat] = 0.5

    # Weights depend on the ids, so a corpus that changes later must not change them.
    outlives_its_texts: ClassVar[bool] = True

    def __post_init__(self) -> None:
        known = [series for dataset in self.datasets for series in dataset.series]
        require(
            ("series_ids", self.series_ids, "name at least one series."),
            *(
                ("series_ids", name in known, f"no dataset has {name}.{suggest(name, known)}")
                for name in self.series_ids
            ),
        )

    def input_texts(self) -> Iterator[tuple[str, Text]]:
        return iter(())  # The datasets list them.

    def _counted_series(self) -> list[tuple[Dataset, str]]:
        return [(d, name) for d in self.datasets for name in self.series_ids if name in d.series]

    def recipe(self) -> Recipe:
        recipes = [dataset.recipe(series) for dataset, series in self._counted_series()]
        return combined(["counted", self.max_size, self.min_freq], recipes)

    def words(self, derived: DerivedFiles | None = None) -> list[str]:
        counts: Counter[str] = Counter()
        for dataset, series in self._counted_series():
            for line in dataset.lines(series, derived):
                counts.update(split_words(line))
        least = self.min_freq or 1
        frequent = (w for w, count in counts.items() if count >= least and w not in SPECIAL_TOKENS)
        words = sorted(frequent, key=lambda word: (-counts[word], word))
        del words[self.max_size - len(SPECIAL_TOKENS) :]
        if not words:
            raise UserError(
                f"[{self.name}] no word occurs {least} or more times in "
                f"{', '.join(self.series_ids)}. Check the data, or lower min_freq."
            )
        log.info(
            "[%s] keeps %d of %d words, which cover %.1f%% of the text.",
            *(self.name, len(words), len(counts)),
            100 * sum(counts[word] for word in words) / counts.total(),
        )
        if self.save_file is not None:
            self._save(user_path(self.save_file), {word: counts[word] for word in words})
        return words

    def _save(self, path: Path, counts: Mapping[str, int]) -> None:
        """In the form that `vocabulary.from_wordlist` reads by default."""
        texts = [*self.recipe()[1], *(text for d in self.datasets for text in d.texts.values())]
        if cause := why_not_an_output(path, (each for text in texts for each in text.existing())):
            raise UserError(f"[{self.name}] save_file: {cause}")
        if path.exists() and not self.overwrite:
            log.warning("[%s] leaves %s as it is, as overwrite=False.", self.name, path)
        else:
            write_lines(path, ["Word\tCount", *(f"{word}\t{n}" for word, n in counts.items())])
