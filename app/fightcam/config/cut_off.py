"""Tells a file that was only half written from an edit, though both may be valid YAML."""

from typing import NamedTuple

from fightcam.config.schema import Config

_DOCUMENT_END = "..."


class ConfigRevision(NamedTuple):
    text: str
    config: Config


def why_cut_off(old: ConfigRevision, new: ConfigRevision) -> str | None:
    """Why `new` looks like a half-written file, in words for the owner; None if it looks whole."""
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
    had, has = _vital(old.config, new.config), _vital(new.config, old.config)
    ends_as_before = new_lines.count(old_lines[-1]) >= old_lines.count(old_lines[-1])
    if not ends_as_before and has < had:
        return f"looks cut off: its end is gone, and so is {', '.join(sorted(had - has))}. {mend}"
    return None


def _vital(config: Config, other: Config) -> set[str]:
    """The outputs and masks that `config` sets. Cameras that `other` lacks were removed on purpose."""
    cameras = {f"{name}'s ": camera for name, camera in config.cameras.items() if name in other.cameras}
    found = {"cameras"} if config.cameras else set()
    for prefix, one in (cameras or {"": config}).items():
        keys = {
            "mqtt.host": one.mqtt.host,
            "gpio.pin": one.gpio.pin is not None,
            "notify.urls": one.notify.urls,
            "notify.webhook": one.notify.webhook,
            "notify.requests": one.notify.requests,
            "notify.escalate": one.notify.escalate.urls,
            "privacy.masks": one.privacy.masks,
        }
        found |= {prefix + key for key, value in keys.items() if value}
    return found
