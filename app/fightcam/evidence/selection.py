"""Which events are wanted. The page and `fightcam events` share it."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Literal, get_args

from fightcam.errors import FightcamError

MarkFilter = Literal["fight", "false_alarm", "unmarked", "marked"]
MARK_FILTERS: tuple[MarkFilter, ...] = get_args(MarkFilter)

_LABELS = {"unmarked": "label IS NULL", "marked": "label IS NOT NULL"}


@dataclass(frozen=True, slots=True)
class Selection:
    camera: str | None = None
    zone: str | None = None
    mark: MarkFilter | None = None
    since_s: float | None = None
    until_s: float | None = None
    """By the wall clock. `until_s` itself is left out."""

    first_number: int | None = None
    before_number: int | None = None

    def sql(self) -> tuple[str, list[object]]:
        """A condition on the columns of the index `listing`, and its values."""
        tests: dict[str, object] = {
            "camera = ?": self.camera,
            "zone = ?": self.zone,
            "label = ?": None if self.mark in _LABELS else self.mark,
            "time_s >= ?": self.since_s,
            "time_s < ?": self.until_s,
            "number >= ?": self.first_number,
            "number < ?": self.before_number,
        }
        tests = {test: value for test, value in tests.items() if value is not None}
        return " AND ".join([_LABELS.get(self.mark or "", "1"), *tests]), list(tests.values())


def span_of(text: str, zone: tzinfo | None) -> tuple[float, float]:
    """The start and the end of a day, a minute or a second, in local time unless the text names another."""
    try:
        start = datetime.fromisoformat(text)
        is_day = len(text) <= len("2000-01-01")
        end = start + (timedelta(days=1) if is_day else timedelta(seconds=1 if start.second else 60))
        first_s, last_s = (time.replace(tzinfo=time.tzinfo or zone).timestamp() for time in (start, end))
    except (ValueError, OverflowError):
        raise FightcamError(
            f"{text!r} is not a day or time such as 2026-03-05 or '2026-03-05 22:30'"
        ) from None
    return first_s, last_s
