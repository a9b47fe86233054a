"""The weekly arming schedule."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from fightcam.config.sections.arming import DAYS, ArmingConfig

_MINUTE = timedelta(minutes=1)
_DAY = timedelta(days=1)


def _local(config: ArmingConfig, moment: datetime) -> datetime:
    return moment.astimezone(ZoneInfo(config.timezone) if config.timezone else None)


def scheduled(config: ArmingConfig, moment: datetime) -> bool:
    local = _local(config, moment)
    time, today, yesterday = f"{local:%H:%M}", DAYS[local.weekday()], DAYS[local.weekday() - 1]
    for period in config.schedule:
        overnight = period.end <= period.start
        if today in period.days and period.start <= time and (overnight or time < period.end):
            return True
        if yesterday in period.days and overnight and time < period.end:
            return True
    return not config.schedule


def next_change(config: ArmingConfig, moment: datetime) -> datetime | None:
    """When the schedule next arms or disarms; None if never. It steps through UTC, so summer time is safe."""
    state = scheduled(config, moment)
    # Periods start and end on these minutes of the hour, and clocks change on the hour or half hour.
    minutes = {0, 30} | {int(time[3:]) for period in config.schedule for time in (period.start, period.end)}
    then = moment.replace(second=0, microsecond=0)
    while then < moment + 15 * _DAY:
        minute = _local(config, then).minute
        then += _MINUTE * min((wanted - minute - 1) % 60 + 1 for wanted in minutes)
        if scheduled(config, then) != state:
            return then
    return None
