"""How often something happens: every so many batches, or so much time on the clock."""

import re
import time

SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
DURATION = r"(\d+(?:\.\d+)?)\s*([dhms])\s*"
PERIOD_RULE = 'must be a number of batches, or a time such as "90s" or "1h30m".'

Period = int | str


def seconds_in(period: str) -> float:
    """Zero if `period` is not a time."""
    if not re.fullmatch(f"(?:{DURATION})+", period):
        return 0
    return sum(float(number) * SECONDS[unit] for number, unit in re.findall(DURATION, period))


def is_period(period: Period) -> bool:
    return (period if isinstance(period, int) else seconds_in(period)) > 0


class Alarm:
    def __init__(self, period: Period) -> None:
        self._period = period
        self.reset(0)

    def reset(self, batches: int) -> None:
        self._batches, self._time = batches, time.monotonic()

    def is_due(self, batches: int) -> bool:
        if isinstance(self._period, int):
            return batches // self._period > self._batches // self._period
        return time.monotonic() - self._time >= seconds_in(self._period)
