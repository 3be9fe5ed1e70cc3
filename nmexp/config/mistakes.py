"""Mistakes in an INI file, and where they stand."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from nmexp.config.limits import MAX_MISTAKES
from nmexp.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")

COMMAND_LINE = "command line"


@dataclass(frozen=True)
class Place:
    file: str
    line: int = 0  # 0 where there are no lines to speak of.
    section: str = ""
    key: str = ""

    def at(self, key: str) -> "Place":
        return replace(self, key=key)

    def mistake(self, cause: str) -> "Mistake":
        return Mistake(self.file, self.line, self.section, self.key, cause)


@dataclass(frozen=True)
class Mistake:
    file: str
    line: int
    section: str
    key: str
    cause: str

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}" if self.line else self.file
        what = f"[{self.section}] {self.key}".strip() if self.section else self.key
        return ": ".join(filter(None, (where, what, self.cause)))


class ConfigError(UserError):
    """All the mistakes found, one to a line."""

    def __init__(self, mistakes: Sequence[Mistake]) -> None:
        self.mistakes = in_reading_order(mistakes)
        super().__init__(self.mistakes)

    def __str__(self) -> str:
        lines = [str(mistake) for mistake in self.mistakes[:MAX_MISTAKES]]
        if len(self.mistakes) > MAX_MISTAKES:
            lines.append(f"Stopped after {MAX_MISTAKES} mistakes.")
        return "\n".join(lines)


class Invalid(UserError):
    """What is wrong with a value: causes that await a place, or mistakes that have one."""

    def __init__(self, *problems: str | Mistake) -> None:
        super().__init__(" ".join(map(str, problems)))
        self.problems = problems

    def mistakes(self, place: Place) -> list[Mistake]:
        return [place.mistake(each) if isinstance(each, str) else each for each in self.problems]


def in_reading_order(mistakes: Iterable[Mistake]) -> list[Mistake]:
    """Each mistake once: a bad variable or an inherited key is met once for every use."""
    return sorted(dict.fromkeys(mistakes), key=lambda mistake: (mistake.file, mistake.line))


def map_all(convert: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Like `map`, but go on past an invalid item and raise the problems of all together."""
    results: list[Result] = []
    problems: list[str | Mistake] = []
    for item in items:
        try:
            results.append(convert(item))
        except Invalid as error:
            problems += error.problems
            if len(problems) > MAX_MISTAKES:
                break
    if problems:
        raise Invalid(*dict.fromkeys(problems))
    return results


def describe_crash(error: BaseException) -> str:
    """An exception from code that a file names, as the cause of a mistake."""
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"


def describe_cycle(trail: Sequence[str], repeated: str) -> str:
    return " -> ".join([*trail[trail.index(repeated) :], repeated])
