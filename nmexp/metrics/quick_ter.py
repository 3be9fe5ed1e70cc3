"""sacreBLEU's TER, with its edits counted in compiled code."""

import regex
from sacrebleu.metrics import TER

from nmexp.errors import UserError
from nmexp.metrics.edits import count_edits

MAX_CHARACTERS = 50_000
# sacreBLEU's own support for Asian scripts splits only Chinese characters and punctuation.
_OTHER_UNSPACED = regex.compile(r"[\p{Thai}\p{Lao}\p{Myanmar}\p{Khmer}\p{Tibetan}]\p{M}*")


class QuickTER(TER):
    def __init__(self, by_character: bool = False) -> None:
        super().__init__(normalized=by_character, asian_support=by_character)

    def _preprocess_segment(self, sent: str) -> str:
        if len(sent) > MAX_CHARACTERS:
            raise UserError(
                f"TER takes lines of at most {MAX_CHARACTERS:,} characters, but the one that "
                f"begins {sent[:30]!r} has {len(sent):,}. Give a sentence on each line."
            )
        spaced = _OTHER_UNSPACED.sub(r" \g<0> ", sent) if self.asian_support else sent
        return str(super()._preprocess_segment(spaced))

    def _compute_segment_statistics(self, hypothesis: str, ref_kwargs: dict) -> list[float]:
        references = ref_kwargs["ref_words"]
        edits = min(count_edits(hypothesis.split(), reference) for reference in references)
        return [edits, sum(map(len, references)) / len(references)]
