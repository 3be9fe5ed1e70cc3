"""Tokens that tell a multilingual model what to write, or that there is nothing to read."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from nmexp.data.vocabulary import WORD_START
from nmexp.errors import UserError, require

TAG = re.compile(rf"{WORD_START}?<2[\w-]+>")


def tag_of(language: str) -> str:
    return f"<2{language}>"


def language_rule(key: str, language: str) -> tuple[str, object, str]:
    return key, TAG.fullmatch(tag_of(language)), f"{language!r} is no code such as de or pt-BR."


def tags_among(tokens: Iterable[str]) -> set[str]:
    return {each.lstrip(WORD_START) for each in tokens if "<2" in each and TAG.fullmatch(each)}


def check_tags(lines: Iterable[str], known: set[str], first_line: int) -> None:
    for number, line in enumerate(lines, first_line):
        if (tag := TAG.match(line)) and tag[0] not in known:
            raise UserError(
                f"Line {number} asks for {tag[0]}, but the vocabulary has only the languages "
                f"{', '.join(sorted(known))}."
            )


@dataclass(eq=False)
class LanguageTag:
    """Puts <2LANGUAGE> before each sentence that does not ask for a language itself."""

    language: str

    def __post_init__(self) -> None:
        require(language_rule("language", self.language))

    def __call__(self, words: list[str]) -> list[str]:
        tagged = words if words and TAG.fullmatch(words[0]) else [tag_of(self.language), *words]
        return tagged if len(tagged) > 1 else []


def dummy_source(words: list[str]) -> list[str]:
    return ["∅"]
