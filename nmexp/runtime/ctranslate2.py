"""An exported Transformer, run by CTranslate2."""

from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import numpy as np

from nmexp.data.batching import Indices
from nmexp.data.sequences import Field, Sequences
from nmexp.data.vocabulary import Vocabulary
from nmexp.errors import UserError
from nmexp.machine import usable_cores
from nmexp.runtime.engine import Sentence, ThreadWorkers, in_batches
from nmexp.runtime.stepwise import FEATURE_NAMES, Limit
from nmexp.search.stepwise import BeamSettings, Ended, Outcome
from nmexp.text.model import Found

BATCH_TOKENS = 800  # counted once for each hypothesis
POSITIONS = 4096  # The library looks them up in a table.


def library() -> ModuleType:
    try:
        import ctranslate2
    except ModuleNotFoundError:
        raise UserError("This needs CTranslate2: pip install 'nmexp[ctranslate2]'.") from None
    return ctranslate2


class CTranslate2Engine(ThreadWorkers):
    feature_names = FEATURE_NAMES

    def __init__(
        self,
        directory: Path,
        fields: Sequence[Field],
        target: Vocabulary,
        settings: BeamSettings,
        limit: Limit,
    ) -> None:
        self.fields, self.target, self.settings, self.limit = fields, target, settings, limit
        self._ids = {token: index for index, token in enumerate(target.tokens)}
        super().__init__(cores := usable_cores())
        try:
            self._model = library().Translator(
                str(directory), "auto", inter_threads=cores, intra_threads=1
            )
        except RuntimeError as error:
            raise UserError(f"{directory}: {error}. Export it again.") from None

    def best(self, sentences: Sequence[Sentence], count: int, scored: bool) -> list[list[Found]]:
        tokens = BATCH_TOKENS // self.settings.beam_size
        outcomes = in_batches(self._search, self.fields, sentences, self, tokens, None)
        return [self.limit.found(outcome)[:count] for outcome in outcomes]

    def token_scores(
        self, sentences: Sequence[Sentence], translations: Sequence[Sequence[int]]
    ) -> list[np.ndarray]:
        results = self._model.score_batch(
            [self._pieces(self.fields[0].framed(ids)) for (ids,) in sentences],
            [[self.target.tokens[index] for index in tokens] for tokens in translations],
            max_batch_size=BATCH_TOKENS,
            batch_type="tokens",
            max_input_length=0,
        )
        return [np.array(each.log_probs[:-1]) for each in results]

    def _pieces(self, ids: Sequence[int]) -> list[str]:
        tokens = self.fields[0].vocabulary.tokens
        return [tokens[index] for index in ids if index >= 0]

    def _search(self, _: Indices, sources: list[Sequences]) -> list[Outcome]:
        limits = self.limit.of(sources).clip(max=POSITIONS - 1).tolist()
        results = self._model.translate_batch(
            list(map(self._pieces, sources[0].padded().tolist())),
            beam_size=self.settings.beam_size,
            num_hypotheses=self.settings.beam_size,
            no_repeat_ngram_size=self.settings.no_repeat_ngram_size or 0,
            max_input_length=0,
            max_decoding_length=max(limits) + 1,
            length_penalty=1,
            return_scores=True,
            return_end_token=True,
        )
        return [
            self._outcome(result.hypotheses, result.scores, limit)
            for result, limit in zip(results, limits, strict=True)
        ]

    def _outcome(self, hypotheses: list[list[str]], means: list[float], limit: int) -> Outcome:
        """Ranked by our own penalty, since the library has only the plain length."""
        ranked = []
        for tokens, mean in zip(hypotheses, means, strict=True):
            ids = [index for token in tokens if (index := self._ids[token]) != self.target.end]
            total = mean * len(tokens)
            ranked.append(Ended(tuple(ids), total / self.settings.penalty(len(tokens)), total))
        ranked.sort(key=lambda each: -each.score)
        within = [each._replace(tokens=each.tokens[:limit]) for each in ranked]
        return Outcome(within, len(ranked[0].tokens) > limit)
