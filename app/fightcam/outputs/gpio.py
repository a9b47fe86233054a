"""Finds and claims a GPIO line, and knows how a Pi's header behaves."""

import re
from pathlib import Path
from typing import NamedTuple

import gpiod
from gpiod.line import Bias, Direction, Value

from fightcam.config.sections.gpio import GpioConfig
from fightcam.errors import OutputError
from fightcam.health import Finding

DEVICES = Path("/dev")
BOOT_CONFIG = Path("/boot/firmware/config.txt")
KERNEL_MODULES = Path("/sys/module")

_HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")
_LAST_PULLED_UP_PIN = 8  # From power-on, a Pi pulls GPIO 0 to 8 high and the others low.


class Header(NamedTuple):
    path: Path
    label: str


def find_header() -> Header:
    """The GPIO chip of a Pi's header. It is found by its label, as its number has varied."""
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


def power_on_hazard(config: GpioConfig) -> Finding | None:
    """Whether a Pi's header switches this relay on from power-on until fightcam runs."""
    pin, active_low = config.pin, config.active_low
    if pin is None or config.chip or active_low == (pin <= _LAST_PULLED_UP_PIN):
        return None
    setting = f"gpio={pin}={'op,dh,pu' if active_low else 'op,dl,pd'}"
    boot_text = BOOT_CONFIG.read_text(errors="replace") if BOOT_CONFIG.exists() else ""
    if re.search(rf"(?m)^{setting}\b", boot_text):
        return None
    return Finding(
        "FAIL",
        f"From power-on, the Pi pulls line {pin} to the level that switches the relay on.",
        f"Move it to GPIO {'5 or 6' if active_low else '17 or 27'}, or put {setting} in {BOOT_CONFIG}.",
    )


def crash_hazard(label: str) -> Finding | None:
    """Whether a relay on a Pi's header would stay on after a crash."""
    # Both drivers are built into every Pi kernel, and strict_gpiod sets only the board's own.
    driver = "pinctrl_rp1" if label == "pinctrl-rp1" else "pinctrl_bcm2835"
    switch = KERNEL_MODULES / driver / "parameters/persist_gpio_outputs"
    if switch.exists() and switch.read_text().strip() == "Y":
        detail = "This kernel keeps a line driven after its program has died."
        return Finding("warn", detail, f"Put dtparam=strict_gpiod in {BOOT_CONFIG}, and reboot.")
    return None
