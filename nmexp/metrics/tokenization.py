"""The one choice of tokeniser for BLEU and TER, wherever they are computed."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import regex

from nmexp.errors import UserError
from nmexp.scripts import UNSPACED

if TYPE_CHECKING:
    from sacrebleu.metrics import BLEU, TER

SAMPLE_LINES = 1000


def tokenizer_for(references: Sequence[str]) -> str:
    """Return "zh" for Chinese, "char" for other scripts without spaces, and otherwise "13a"."""
    text = "".join("".join(references[:: len(references) // SAMPLE_LINES + 1]).split())
    han, unspaced = (len(regex.findall(f"[{script}]", text)) for script in (r"\p{Han}", UNSPACED))
    if unspaced <= len(text) / 3:
        return "13a"
    return "zh" if han > 0.9 * unspaced else "char"


def bleu_for(
    references: Sequence[str],
    tokenize: str | None = None,
    language: str = "",
    lowercase: bool = False,
) -> "BLEU":
    """With neither a tokeniser nor a language, the references' script decides."""
    from sacrebleu.metrics import BLEU

    language = re.split("[-_]", language.lower())[0]
    if not tokenize and language not in BLEU._TOKENIZER_MAP:
        tokenize = tokenizer_for(references)
    try:
        return BLEU(lowercase=lowercase, tokenize=tokenize, trg_lang=language, force=True)
    except RuntimeError:
        extra = (tokenize or language)[:2]
        raise UserError(
            f"The tokeniser {extra}-mecab is not installed. Run pip install 'sacrebleu[{extra}]', "
            "or pass --tokenize char."
        ) from None


def ter_for(tokenizer: str) -> "TER":
    """Return the TER that goes with this tokeniser of BLEU."""
    from nmexp.metrics.quick_ter import QuickTER

    return QuickTER(by_character=tokenizer.startswith(("zh", "ja", "char")))
