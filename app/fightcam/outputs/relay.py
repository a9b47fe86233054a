"""Switches relays. Cameras that name the same line share it: it is on while any of them wants it."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gpiod
from gpiod.line import Value

from fightcam.config.schema import Config
from fightcam.config.sections.gpio import GpioConfig
from fightcam.errors import OutputError
from fightcam.events import Alert
from fightcam.health import Finding, Health
from fightcam.outputs.gpio import crash_hazard, find_header, open_line, power_on_hazard
from fightcam.outputs.output import Device, Output, OutputContext
from fightcam.worker import Worker

_RETRY_S = 0.5
_IDLE_S = 60.0


@dataclass(eq=False, slots=True)
class _LineUser:
    """What one camera wants of a GPIO line."""

    config: GpioConfig
    health: Health
    off_at: float | None = None
    """When to switch off. It is set while the line should be on, whether or not it is."""

    applied: bool = False


class _Line:
    def __init__(self, config: GpioConfig) -> None:
        self.users: list[_LineUser] = []
        self.retry_at = 0.0
        self._config = config
        self._request: gpiod.LineRequest | None = None
        self._written: Value | None = None
        self._on_since = math.inf
        self._fault: str | None = None

    def apply(self, now: float) -> float:
        """Sets the line as its users want it. Returns when it next needs attention."""
        for user in self.users:
            # No run of alerts keeps the line on past its limit.
            if user.off_at and now >= min(user.off_at, self._on_since + user.config.max_on_s):
                user.off_at = None
        wanting = [user for user in self.users if user.off_at]
        wanted = Value.ACTIVE if wanting else Value.INACTIVE
        if self._written is not wanted and now >= self.retry_at:
            self._write(wanted, now)
        for user in self.users:
            user.health.report(Relay.key, self._fault)
        due = [now + _IDLE_S if self._written is wanted else self.retry_at]
        for user in wanting:
            assert user.off_at is not None
            if self._written is wanted and not user.applied and user.config.mode == "pulse":
                user.off_at, user.applied = min(user.off_at, now + user.config.pulse_s), True
            due += [user.off_at, self._on_since + user.config.max_on_s]
        return min(due)

    def close(self, now: float) -> None:
        if self._request is not None:
            self._write(Value.INACTIVE, now)
        self._let_go()

    def _write(self, value: Value, now: float) -> None:
        pin = self._config.pin
        assert pin is not None
        self._on_since = math.inf
        try:
            self._request = self._request or open_line(self._config)
            self._request.set_value(pin, value)
        except (OSError, OutputError) as error:
            self._let_go()  # claiming it again makes it inactive
            self._fault = (
                f"GPIO {pin} cannot be switched: {error.strerror}."
                if isinstance(error, OSError)
                else str(error)
            )
            self.retry_at = now + _RETRY_S
        else:
            self._written, self._fault = value, None
            self._on_since = now if value is Value.ACTIVE else math.inf

    def _let_go(self) -> None:
        request, self._request, self._written = self._request, None, None
        if request is not None:
            with suppress(OSError):
                request.release()


class _Lines(Worker):
    """All GPIO lines. A thread of their own times them, so they switch off even if all else hangs."""

    def __init__(self, device: Device) -> None:
        super().__init__("relays", device.health, device.clock)
        self._lines: dict[tuple[Path | None, int | None, bool], _Line] = {}

    def configure(self, config: Config) -> None:
        """Does nothing: each camera's Relay says what it needs."""

    def add(self, user: _LineUser) -> None:
        hazard = power_on_hazard(user.config)
        user.health.report("gpio_power_on", hazard and f"{hazard.detail} {hazard.remedy}")
        if (config := user.config).pin is not None:
            key = (config.chip, config.pin, config.active_low)
            self._lines.setdefault(key, _Line(config)).users.append(user)

    def remove(self, user: _LineUser) -> None:
        user.health.report(Relay.key, None)
        for key, line in list(self._lines.items()):
            line.users = [other for other in line.users if other is not user]
            if not line.users:
                self._lines.pop(key).close(self._clock.monotonic())

    def switch(self, user: _LineUser, on: bool) -> None:
        """Turns a user's demand on or off. A second alert does not prolong the first."""
        if on and user.off_at is None:
            user.off_at, user.applied = self._clock.monotonic() + user.config.max_on_s, False
        elif not on:
            user.off_at = None
        for line in self._lines.values():
            line.retry_at = 0.0

    def _tick(self) -> float:
        now = self._clock.monotonic()
        return min((line.apply(now) for line in self._lines.values()), default=now + _IDLE_S) - now

    def _finish(self) -> None:
        for line in self._lines.values():
            line.close(self._clock.monotonic())


class Relay(Output):
    key, title, check_name = "gpio", "GPIO", "gpio"
    remedy = "Check gpio.pin (the BCM number); gpioinfo shows who holds each line."

    def __init__(self, context: OutputContext) -> None:
        self._lines = context.device.shared(_Lines)
        self._user = _LineUser(context.config.gpio, context.health)

    @staticmethod
    def target(config: Config) -> str | None:
        return None if config.gpio.pin is None else f"pin {config.gpio.pin}"

    @classmethod
    def confirmation(cls, config: Config) -> str:
        return f"line {config.gpio.pin} was switched on and off"

    @classmethod
    def check(cls, config: Config, in_use: bool) -> Finding:
        gpio = config.gpio
        assert gpio.pin is not None
        if not in_use:
            open_line(gpio).release()
        hazard = None if gpio.chip else power_on_hazard(gpio) or crash_hazard(find_header().label)
        return hazard or Finding("ok", f"Line {gpio.pin} can be driven. Try the wiring with test-alarm.")

    def start(self) -> None:
        self._lines.submit(partial(self._lines.add, self._user))

    def configure(self, config: Config) -> None:
        if config.gpio != self._user.config:
            self.stop(removed=False)
            self._user = _LineUser(config.gpio, self._user.health)
            self.start()

    def send(self, alert: Alert) -> None:
        event = alert.event
        if event.event_type == "fight_start":
            self._lines.submit(partial(self._lines.switch, self._user, on=True), event)
        elif event.event_type == "fight_end" and (event.reason != "over" or self._user.config.mode == "hold"):
            self.silence()  # otherwise a pulse keeps its length

    def silence(self) -> None:
        self._lines.submit(partial(self._lines.switch, self._user, on=False))

    def stop(self, removed: bool) -> None:
        self._lines.submit(partial(self._lines.remove, self._user))
