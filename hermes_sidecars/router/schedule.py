"""Which model is wanted is a pure function of the schedule and the clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time

BEST = "best"


@dataclass(frozen=True)
class Phase:
    at: str
    """HH:MM or HH:MM:SS, in UTC."""
    model: str


def current(schedule: Sequence[Phase], now: datetime) -> Phase:
    """The phase that began last. Before the day's first, that is yesterday's last."""
    clock = now.astimezone(UTC).time()
    return max(schedule, key=lambda phase: ((start := time.fromisoformat(phase.at)) <= clock, start))
