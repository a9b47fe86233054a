"""Tells a file that was only half written from an edit, though both may be valid YAML.

It is cut off if it stops where the version before went on: in mid-line, or so that several things are lost.
"""

from typing import NamedTuple

from fightcam.config.schema import Config

_REMEDY = "If that is meant, add a comment as its last line."


class ConfigRevision(NamedTuple):
    text: str
    config: Config


def why_cut_off(old: ConfigRevision, new: ConfigRevision) -> str | None:
    """Why `new` looks like a half-written file, in words for the owner; None if it looks whole."""
    old_lines, new_lines = ([line for line in v.text.splitlines() if line.strip()] for v in (old, new))
    if old.config == new.config or not old_lines:
        return None
    if not new_lines:
        return f"is empty. {_REMEDY}"
    last = new_lines[-1]
    # Editors keep a file's last line end, so a line without one has been cut, if the old one had it.
    ended_lines = [line.rstrip() for line in old.text.splitlines(keepends=True) if line[-1] in "\r\n"]
    is_torn = new.text[-1] not in "\r\n" and any(one.startswith(last) for one in ended_lines)
    if is_torn and last.rstrip() not in ended_lines:
        return f"looks cut off in the middle of a line. {_REMEDY}"
    stops_early = last.rstrip() in ended_lines and new_lines.count(old_lines[-1]) < old_lines.count(
        old_lines[-1]
    )
    if stops_early and len(lost := _lost(old.config, new.config)) > 1:
        return f"looks cut off: its end is gone, and so are {', '.join(sorted(lost))}. {_REMEDY}"
    return None


def _lost(old: Config, new: Config) -> set[str]:
    """The cameras, outputs and masks that `old` has and `new` lacks."""
    lost = {f"cameras.{name}" for name in old.cameras if name not in new.cameras}
    pairs = [
        (old, new),
        *((old.cameras[name], one) for name, one in new.cameras.items() if name in old.cameras),
    ]
    return lost.union(*(_vital(before) - _vital(after) for before, after in pairs))


def _vital(camera: Config) -> set[str]:
    keys = {
        "mqtt.host": camera.mqtt.host,
        "gpio.pin": camera.gpio.pin is not None,
        "notify": camera.notify.urls or camera.notify.webhook or camera.notify.requests,
        "privacy.masks": camera.privacy.masks,
    }
    return {key for key, value in keys.items() if value}
