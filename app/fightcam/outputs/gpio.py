"""The GPIO line that drives a relay."""

import time
from contextlib import suppress
from pathlib import Path

import gpiod
from gpiod.line import Direction, Value

from fightcam.config.schema import GpioConfig
from fightcam.health import Health
from fightcam.outputs.worker import OutputError, Worker

DEVICES = Path("/dev")

_HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")
_RETRY_S = 2.0


def _find_header() -> Path:
    """The header's chip has had several numbers, so it is found by its label."""
    refusal: OSError | None = None
    for path in sorted(DEVICES.glob("gpiochip*")):
        try:
            with gpiod.Chip(str(path)) as chip:
                if chip.get_info().label in _HEADER_LABELS:
                    return path
        except OSError as error:
            refusal = error
    if refusal is not None:
        raise refusal
    raise OutputError("No Raspberry Pi GPIO header was found. On another board, set gpio.chip.")


def open_line(config: GpioConfig) -> gpiod.LineRequest:
    """Claims the line and makes it inactive in the same step. The caller releases it."""
    assert config.pin is not None
    settings = gpiod.LineSettings(
        direction=Direction.OUTPUT, active_low=config.active_low, output_value=Value.INACTIVE
    )
    try:
        chip = config.chip or _find_header()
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
        if self._config.pin is None or self._off_at is not None:
            return
        self._set(Value.ACTIVE)
        limit_s = self._config.max_on_s
        on_s = min(self._config.pulse_s, limit_s) if self._config.mode == "pulse" else limit_s
        self._off_at = time.monotonic() + on_s

    def _switch_off(self) -> None:
        if self._off_at is not None:
            self._off_at = None
            self._set(Value.INACTIVE)

    def _set(self, value: Value) -> None:
        assert self._config.pin is not None
        line = self._line or self._open()
        try:
            line.set_value(self._config.pin, value)
        except OSError as error:
            self._let_go()  # claiming it again makes it inactive
            raise OutputError(f"GPIO {self._config.pin} cannot be switched: {error.strerror}.") from error

    def _open(self) -> gpiod.LineRequest:
        self._retry_at = time.monotonic() + _RETRY_S
        self._line = open_line(self._config)
        self._fault(None)
        return self._line

    def _let_go(self) -> None:
        line, self._line = self._line, None
        if line is not None:
            with suppress(OSError):
                line.release()

    def _tick(self) -> float:
        now = time.monotonic()
        if self._config.pin is not None and self._line is None and now >= self._retry_at:
            self._open()
        if self._off_at is not None and now >= self._off_at:
            self._switch_off()
        return _RETRY_S if self._off_at is None else self._off_at - now

    def _finish(self) -> None:
        with suppress(OutputError):
            self._switch_off()
        self._let_go()
