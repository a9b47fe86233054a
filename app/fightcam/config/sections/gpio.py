"""The `gpio` section."""

from typing import Literal

from pydantic import Field

from fightcam.config.fields import FilePath, Integer, Number, Section


class GpioConfig(Section):
    """A line for a relay, a buzzer or an alarm panel."""

    pin: Integer | None = Field(
        default=None,
        ge=0,
        le=511,
        description="The BCM (GPIO) number, not the header's. No pin, no GPIO.",
        examples=[17],
    )
    chip: FilePath | None = Field(
        default=None,
        description="By default the Pi's header, found by its label.",
        examples=["/dev/gpiochip0"],
    )
    active_low: bool = Field(
        default=False,
        description="The relay switches on when the line is low. Then use pin 5 or 6, which start high.",
    )
    mode: Literal["pulse", "hold"] = Field(
        default="pulse", description="pulse: on for pulse_s when a fight starts. hold: on until it ends."
    )
    pulse_s: Number = Field(default=2.0, ge=0.05, le=3600, description="The length of a pulse in seconds.")
    max_on_s: Number = Field(
        default=60.0,
        ge=0.05,
        le=3600,
        description="In either mode, the line is never on for more seconds than this.",
    )
