"""The one rule for many cameras: the top level holds the defaults, and an entry overrides single keys."""

from typing import Any

DEVICE_WIDE = {
    *[(key,) for key in ("version", "name", "storage", "web", "cameras")],
    *[("evidence", key) for key in ("path", "max_size_mb", "max_age_days", "min_free_mb")],
    ("notify", "heartbeat"),
}
"""Keys that no entry of `cameras` may set."""

_ONE_SECRET = {"password", "password_file"}


def inherited(data: Any) -> Any:
    """Fills in each entry of `cameras`. What has the wrong shape is left for the schema to refuse."""
    if not isinstance(data, dict) or not isinstance(data.get("cameras"), dict):
        return data
    defaults = {key: value for key, value in data.items() if key != "cameras"}
    return data | {"cameras": {name: _entry(name, defaults, own) for name, own in data["cameras"].items()}}


def _entry(name: str, defaults: dict[str, Any], own: Any) -> Any:
    if not isinstance(own, dict | None):
        return own
    sections = {key: _section(defaults.get(key), value) for key, value in (own or {}).items()}
    return defaults | sections | {"name": name}


def _section(defaults: Any, own: Any) -> Any:
    if not (isinstance(defaults, dict) and isinstance(own, dict)):
        return defaults if own is None else own
    replaced = _ONE_SECRET if _ONE_SECRET & own.keys() else set()
    return {key: value for key, value in defaults.items() if key not in replaced} | own
