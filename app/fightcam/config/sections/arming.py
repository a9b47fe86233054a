"""The `arming` section, and the limit on a snooze."""

import re
from typing import Annotated, Any, Literal, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BeforeValidator, Field, field_validator

from fightcam.config.fields import Section

MAX_SNOOZE_MIN = 1440
Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)


def _time_of_day(value: Any) -> str:
    match = re.fullmatch(r"([01]?[0-9]|2[0-3]|24(?=:00)):([0-5][0-9])", str(value))
    if match is None:
        raise ValueError("must be a time on the 24-hour clock, such as 22:30")
    return f"{int(match[1]):02}:{match[2]}"


TimeOfDay = Annotated[str, BeforeValidator(_time_of_day)]


class ArmedPeriod(Section):
    """One weekly stretch. If it ends at or before its start, it runs into the next day."""

    days: tuple[Day, ...] = Field(
        default=DAYS, min_length=1, description="The days on which the stretch starts."
    )
    start: TimeOfDay = Field(default="00:00", description="Local time.")
    end: TimeOfDay = Field(default="24:00", description="Local time.")


class ArmingConfig(Section):
    """When alerts are raised."""

    schedule: tuple[ArmedPeriod, ...] = Field(
        default=(),
        max_length=64,
        description="Armed only in these stretches; with none, always. A command holds until the schedule "
        "next changes. The schedule never disarms while the clock is unsynchronised.",
        examples=[[{"days": ["fri", "sat"], "start": "22:30", "end": "04:00"}]],
    )
    timezone: str | None = Field(
        default=None,
        description="The time zone of the schedule, of messages and of the page. By default, the system's.",
        examples=["Europe/Madrid"],
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name is not None:
            try:
                ZoneInfo(name)
            except (ZoneInfoNotFoundError, ValueError, OSError):
                raise ValueError("must be a time zone such as Europe/Madrid") from None
        return name
