"""What commands have changed, beside what the file says: armed or not, and the threshold.

The latest change wins. A command outranks the schedule until the schedule next changes, and outranks the
file until the same setting is edited there. It survives a restart, but not the closing of its channel.
The camera's own threshold ranks between a command and the file, and an edit there restarts it likewise.
"""

import math
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Literal

from fightcam.camera.budget import Budget, OwnThreshold
from fightcam.camera.saved_commands import Arming, Channel, SavedCommands, Snooze, Threshold
from fightcam.camera.schedule import next_change, scheduled
from fightcam.clock import Clock
from fightcam.config.schema import Config
from fightcam.health import Health

ThresholdSource = Literal["command", "budget", "file", "model"]


class Commands:
    """One camera's arming, snooze and threshold, under its commands. Only the loop's thread changes it."""

    def __init__(
        self,
        config: Config,
        threshold: float,
        clock: Clock,
        health: Health,
        saved: SavedCommands,
        scorer_id: Callable[[], str],
    ) -> None:
        """`threshold` is the file's, or else the model's."""
        self._clock = clock
        self._health = health
        self._saved, self._scorer_id = saved, scorer_id
        self._state = saved.get(config.name)
        self._snoozed_until: float | None = None
        """The monotonic end of this run's snooze. An earlier run's goes by the wall clock."""

        self._given_in_this_run = False
        self.configure(config, threshold)

    def configure(self, config: Config, threshold: float) -> None:
        self._config, self._threshold = config, threshold
        channels = {"mqtt": config.mqtt.host and config.mqtt.allow_commands, "web": config.web.password}
        arming, override = self._state.arming, self._state.threshold
        if arming and (not channels[arming.channel] or arming.schedule != config.arming.model_dump_json()):
            self._update(arming=None)
        if override and (not channels["mqtt"] or override.replaces != threshold):
            self._update(threshold=None)
        own = self.budget.own
        if own and (config.detection.false_alarms_per_week is None or own.start != threshold):
            self.update_budget(own=None)
        if config.detection.false_alarms_per_week is not None:
            self.update_budget(per_week=config.detection.false_alarms_per_week)

    @property
    def budget(self) -> Budget:
        return self._state.budget

    @property
    def own_threshold(self) -> OwnThreshold:
        """The camera's own moves. While another scorer decides, as when the verifier fails, it has none."""
        own, unmoved = self.budget.own, OwnThreshold(scorer_id=self._scorer_id(), start=self._threshold)
        keeps = self._config.detection.false_alarms_per_week is not None
        return (
            own
            if own and keeps and (own.scorer_id, own.start) == (unmoved.scorer_id, unmoved.start)
            else unmoved
        )

    @property
    def threshold(self) -> float:
        if command := self._state.threshold:
            return command.value
        return self.own_threshold.value if self.budget.own else self._threshold

    @property
    def threshold_source(self) -> ThresholdSource:
        if self._state.threshold:
            return "command"
        if self.own_threshold.moves:
            return "budget"
        return "model" if self._config.detection.threshold is None else "file"

    def set_threshold(self, value: float) -> None:
        self._update(threshold=Threshold(value=value, replaces=self._threshold))

    def return_to_file(self) -> None:
        """Puts the file's threshold back in force, in place of a command's and of the camera's own."""
        self._update(threshold=None)
        self.update_budget(own=None)

    def update_budget(self, **changes: object) -> None:
        self._update(budget=self.budget.model_copy(update=changes))

    def set_armed(self, armed: bool, channel: Channel) -> None:
        self._given_in_this_run = True
        schedule = self._config.arming.model_dump_json()
        self._update(arming=Arming(armed=armed, channel=channel, schedule=schedule), snooze=None)

    def snooze(self, minutes: float, then_arms: bool = True) -> None:
        """Disarms for some minutes. With `then_arms` that takes the place of any command to disarm."""
        now, self._snoozed_until = self._clock.now(), self._clock.monotonic() + 60 * minutes
        self._update(snooze=Snooze(since=now, until=now + timedelta(minutes=minutes)))
        if minutes and then_arms and self._state.arming and not self._state.arming.armed:
            self._update(arming=None)

    @property
    def snooze_min(self) -> int:
        """The minutes of snooze that are left, rounded up."""
        snooze = self._state.snooze
        if snooze is None or (self._snoozed_until is None and self._clock.now() < snooze.since):
            return 0  # a clock that is behind must not prolong it
        return math.ceil(max(self._snooze_left_s(snooze), 0) / 60)

    @property
    def is_left_disarmed(self) -> bool:
        command = self._state.arming
        return bool(command and not command.armed and not self._config.arming.schedule)

    def armed(self) -> tuple[bool, str]:
        """Whether alerts are raised now, and why, in words."""
        has_schedule = bool(self._config.arming.schedule)
        trusted = not has_schedule or self._clock.synchronised()
        warning = "The clock is not synchronised, so the schedule is ignored: only a person disarms it."
        self._health.report("clock", None if trusted else warning)
        now = self._clock.now()
        if has_schedule and trusted:
            self._expire(now)
        if self._state.snooze and self._snooze_left_s(self._state.snooze) <= 0:
            self._update(snooze=None)
        if minutes := self.snooze_min:
            return False, f"Snoozed for {minutes} min more."
        command = self._state.arming
        # Without a clock there is no telling whether a command from before the restart has run out.
        if command and (trusted or self._given_in_this_run):
            channel = "over MQTT" if command.channel == "mqtt" else "on the web page"
            limit = ", until the schedule next changes" if has_schedule else ""
            return command.armed, f"{'Armed' if command.armed else 'Disarmed'} {channel}{limit}."
        if not has_schedule or not trusted:
            return True, "Armed."
        armed = scheduled(self._config.arming, now)
        return armed, f"{'Armed' if armed else 'Disarmed'} by the schedule."

    def _snooze_left_s(self, snooze: Snooze) -> float:
        if self._snoozed_until is None:
            return (snooze.until - self._clock.now()).total_seconds()
        return self._snoozed_until - self._clock.monotonic()

    def _expire(self, now: datetime) -> None:
        command = self._state.arming
        if command is None:
            return
        if command.since is None and self._given_in_this_run:
            span = {"since": now, "until": next_change(self._config.arming, now)}
            self._update(arming=command.model_copy(update=span))
        elif (
            command.since is None
            or (command.since - now).total_seconds() > 60  # the clock was wrong when it was given
            or (command.until and now >= command.until)
        ):
            self._update(arming=None)

    def _update(self, **changes: object) -> None:
        self._state = self._state.model_copy(update=changes)
        self._saved.put(self._config.name, self._state)
