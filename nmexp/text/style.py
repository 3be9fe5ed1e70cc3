"""What a model's own source text is like."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import regex
from sentencex import segment

from nmexp.data.processors.tags import TAG

_INNER_CAPITAL = regex.compile(r"(?<=\p{Ll} )\p{Lu}\p{L}*+(?= \p{Ll})")


@dataclass(frozen=True)
class Style:
    has_paragraphs: bool = False
    is_tokenized: bool = False
    openers: Sequence[str] = ()  # the words that have a capital only when they begin a sentence

    @classmethod
    def of(cls, lines: Sequence[str], language: str | None) -> "Style":
        lines = [TAG.sub("", line[:2000], 1) for line in lines]
        words = [line.split() for line in lines if line.strip()]
        lowered = {word for line in words for word in line[1:]}
        inner = Counter(word for line in lines for word in _INNER_CAPITAL.findall(line))
        openers = [
            word
            for word, count in Counter(line[0] for line in words).items()
            if word.istitle() and word.isalpha() and word.lower() in lowered
            if count >= max(2, len(words) / 500, 20 * inner[word])
        ]
        several = sum(len(segment(language or "en", line)) > 1 for line in lines)
        tokenized = sum(line[-1] == "." for line in words)
        return cls(3 * several > len(words), 2 * tokenized > len(words), sorted(openers))
