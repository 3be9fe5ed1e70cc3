"""Tensor2Tensor's reversible tokens: runs of letters and digits, and the runs between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from nmexp.data.text import Reader
from nmexp.data.vocabulary import UNKNOWN, WORD_START, join_tokens, split_words
from nmexp.data.writers import Writer


@dataclass(frozen=True)
class T2TReader(Reader):
    def tokenize(self, sentence: str) -> str:
        runs = ("".join(run) for _, run in groupby(sentence.strip(" \t"), str.isalnum))
        # Two words in a row imply the space between them.
        return join_tokens(run for run in runs if run != " ")


@dataclass(frozen=True)
class T2TWriter(Writer):
    def detokenize(self, line: str) -> str:
        groups = groupby(split_words(line), lambda token: token[0].isalnum() or token == UNKNOWN)
        text = "".join((" " if are_words else "").join(tokens) for are_words, tokens in groups)
        return text.replace(WORD_START, " ")


T2T_READER = T2TReader()
T2T_WRITER = T2TWriter()


def split_punctuation(words: list[str]) -> list[str]:
    """The reader as a preprocessor, which leaves the dataset its plain references."""
    return split_words(T2T_READER.tokenize(" ".join(words)))


def join_punctuation(sentences: Iterable[list[str]]) -> list[list[str]]:
    return [split_words(T2T_WRITER.detokenize(" ".join(tokens))) for tokens in sentences]
