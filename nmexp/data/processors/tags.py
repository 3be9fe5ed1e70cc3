"""Tokens that tell a multilingual model what to write, or that there is nothing to read."""

import re
from dataclasses import dataclass

from nmexp.data.vocabulary import WORD_START
from nmexp.errors import require

TAG = re.compile(rf"{WORD_START}?<2[\w-]+>")


def tag_of(language: str) -> str:
    return f"<2{language}>"


def language_rule(key: str, language: str) -> tuple[str, object, str]:
    return key, TAG.fullmatch(tag_of(language)), f"{language!r} is no code such as de or pt-BR."


@dataclass(eq=False)
class LanguageTag:
    """Puts <2LANGUAGE> before each sentence that does not ask for a language itself."""

    language: str

    def __post_init__(self) -> None:
        require(language_rule("language", self.language))

    def __call__(self, words: list[str]) -> list[str]:
        return [tag_of(self.language), *words] if words and not TAG.fullmatch(words[0]) else words


def dummy_source(words: list[str]) -> list[str]:
    return ["∅"]
