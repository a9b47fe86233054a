"""The GPIO line that drives a relay."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import gpiod
from gpiod.line import Bias, Direction, Value

from fightcam.config.schema import GpioConfig
from fightcam.errors import OutputError
from fightcam.health import Health
from fightcam.worker import Worker

DEVICES = Path("/dev")

_HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")
_RETRY_S = 0.5


class Header(NamedTuple):
    path: Path
    label: str


def find_header() -> Header:
    """The header's chip has had several numbers, so it is found by its label."""
    refusal: OSError | None = None
    for path in sorted(DEVICES.glob("gpiochip*")):
        try:
            with gpiod.Chip(str(path)) as chip:
                if (label := chip.get_info().label) in _HEADER_LABELS:
                    return Header(path, label)
        except OSError as error:
            refusal = error
    if refusal is not None:
        raise refusal
    raise OutputError("No Raspberry Pi GPIO header was found. On another board, set gpio.chip.")


def open_line(config: GpioConfig) -> gpiod.LineRequest:
    """Claims the line and makes it inactive in the same step. The caller releases it.

    The pull that it sets stays, and holds the line inactive once the kernel has stopped driving it.
    """
    assert config.pin is not None
    settings = gpiod.LineSettings(
        direction=Direction.OUTPUT,
        active_low=config.active_low,
        bias=Bias.PULL_UP if config.active_low else Bias.PULL_DOWN,
        output_value=Value.INACTIVE,
    )
    try:
        chip = config.chip or find_header().path
        return gpiod.request_lines(str(chip), consumer="fightcam", config={config.pin: settings})
    except PermissionError as error:
        raise OutputError("No permission to use GPIO. Add fightcam's user to the group gpio.") from error
    except OSError as error:
        raise OutputError(f"GPIO {config.pin} cannot be used: {error.strerror}.") from error
    except ValueError as error:
        raise OutputError(f"The GPIO chip has no line {config.pin}.") from error


class Relay(Worker):
    """Its own thread times the line, so that it switches off even if everything else hangs."""

    def __init__(self, health: Health) -> None:
        super().__init__("gpio", health)
        self._config = GpioConfig()
        self._line: gpiod.LineRequest | None = None
        self._retry_at = 0.0
        self._off_at: float | None = None
        """Set while the line should be on, whether or not it is."""

        self._written: Value | None = None

    def configure(self, config: GpioConfig) -> None:
        self.submit(lambda: self._configure(config))

    def fight_started(self) -> None:
        self.submit(self._switch_on)

    def fight_ended(self) -> None:
        """A pulse keeps its length."""
        self.submit(lambda: self._switch_off() if self._config.mode == "hold" else None)

    def release(self) -> None:
        self.submit(self._switch_off)

    def _configure(self, config: GpioConfig) -> None:
        if config != self._config:
            self._finish()
            self._config, self._retry_at = config, 0.0
            self._fault(None)

    def _switch_on(self) -> None:
        # A second alert does not prolong the first: no run of alerts keeps the line on past its limit.
        if self._config.pin is not None and self._off_at is None:
            self._off_at, self._retry_at = time.monotonic() + self._config.max_on_s, 0.0

    def _switch_off(self) -> None:
        self._off_at, self._retry_at = None, 0.0

    def _tick(self) -> float:
        now = time.monotonic()
        if self._off_at is not None and now >= self._off_at:
            self._switch_off()
        wanted = Value.INACTIVE if self._off_at is None else Value.ACTIVE
        if self._config.pin is not None and self._written is not wanted:
            if now < self._retry_at:
                return self._retry_at - now
            try:
                self._write(wanted)
            except OutputError as error:
                self._fault(str(error))
                self._retry_at = now + _RETRY_S
                return _RETRY_S
            self._fault(None)
            if self._off_at is not None and self._config.mode == "pulse":
                self._off_at = min(self._off_at, now + self._config.pulse_s)
        return 60.0 if self._off_at is None else self._off_at - now

    def _write(self, value: Value) -> None:
        assert self._config.pin is not None
        self._line = self._line or open_line(self._config)
        try:
            self._line.set_value(self._config.pin, value)
        except OSError as error:
            self._let_go()  # claiming it again makes it inactive
            raise OutputError(f"GPIO {self._config.pin} cannot be switched: {error.strerror}.") from error
        self._written = value

    def _let_go(self) -> None:
        line, self._line, self._written = self._line, None, None
        if line is not None:
            with suppress(OSError):
                line.release()

    def _finish(self) -> None:
        self._switch_off()
        if self._line is not None:
            with suppress(OutputError):
                self._write(Value.INACTIVE)
        self._let_go()
