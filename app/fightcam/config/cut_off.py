"""Tells a file that was only half written from an edit, though both may be valid YAML."""

from typing import NamedTuple

from fightcam.config.schema import Config

_DOCUMENT_END = "..."


class Version(NamedTuple):
    text: str
    config: Config


def why_cut_off(old: Version, new: Version) -> str | None:
    """For the owner; None if `new` looks whole."""
    old_lines, new_lines = (
        [line.strip() for line in v.text.splitlines() if line.strip()] for v in (old, new)
    )
    if old.config == new.config or new_lines[-1:] == [_DOCUMENT_END] or not old_lines:
        return None
    mend = f"If that is meant, end it with the line {_DOCUMENT_END}"
    if not new_lines:
        return f"is empty. {mend}"
    if (
        old.text.startswith(new.text)
        and not new.text.endswith(("\n", "\r"))
        and old.text[len(new.text) :][:1].strip()
    ):
        return f"looks cut off in the middle of a line. {mend}"
    had, has = _vital(old.config), _vital(new.config)
    ends_as_before = new_lines.count(old_lines[-1]) >= old_lines.count(old_lines[-1])
    if not ends_as_before and has < had:
        return f"looks cut off: its end is gone, and so is {', '.join(sorted(had - has))}. {mend}"
    return None


def _vital(config: Config) -> set[str]:
    keys = {
        "mqtt.host": config.mqtt.host,
        "gpio.pin": config.gpio.pin,
        "privacy.masks": config.privacy.masks or None,
    }
    return {key for key, value in keys.items() if value is not None}
