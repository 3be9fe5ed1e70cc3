"""Errors that are the user's to fix. Commands print them without a traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

MAX_CANDIDATES = 2000


class UserError(Exception):
    """Bad input. The message gives the file, the line, the cause and the remedy."""


class SettingError(UserError):
    """Values that an INI section's constructor refuses; the interpreter adds file and line."""

    def __init__(self, *problems: tuple[str, str]) -> None:
        """Each problem is a key and what is wrong with its value."""
        super().__init__("; ".join(f"{key}: {cause}" for key, cause in problems))
        self.problems = problems


def require(*rules: tuple[str, object, str]) -> None:
    """Raise every broken rule at once. A rule is a key, whether it holds, and its message."""
    broken = [(key, message) for key, holds, message in rules if not holds]
    if broken:
        raise SettingError(*broken)


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or nothing if none is near."""
    by_folded = {candidate.lower(): candidate for candidate in valid}
    if len(by_folded) > MAX_CANDIDATES:
        return ""
    nearest = get_close_matches(name.lower(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]}?" if nearest else ""


def line_list(numbers: Sequence[int], most: int = 20) -> str:
    """'line 3', 'lines 3, 8', or the first few of many."""
    rest = f" and {len(numbers) - most:,} more" if len(numbers) > most else ""
    return f"line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:most]))}{rest}"
