"""status.txt, for an owner who has only the card."""

import math
from collections.abc import Callable, Sequence

from fightcam.camera.status import BLINDING_PROBLEMS, Status
from fightcam.clock import Clock
from fightcam.config.addresses import own_addresses, page_url
from fightcam.config.schema import Config
from fightcam.config.sections.web import WEAK, WebConfig
from fightcam.outputs.registry import OUTPUTS

STATUS_FILE = "status.txt"

# A fault that comes and goes all day must not wear the card: a few writes at once, then one in ten minutes.
_WRITES_AT_ONCE = 20
_SECONDS_PER_WRITE = 600.0
_ADDRESSES_EVERY_S = 5.0


class StatusFile:
    def __init__(self, write: Callable[[str, str], None], clock: Clock) -> None:
        self._write, self._clock = write, clock
        self._written = ""
        self._writes_left = float(_WRITES_AT_ONCE)
        self._updated_at = self._clock.monotonic()
        self._device: list[str] = []
        self._web: WebConfig | None = None
        self._device_due_at = -math.inf

    def update(self, config: Config, statuses: Sequence[Status], fingerprint: str | None = None) -> None:
        now = self._clock.monotonic()
        if now >= self._device_due_at or config.web is not self._web:
            self._device, self._web, self._device_due_at = (
                _device(config.web),
                config.web,
                now + _ADDRESSES_EVERY_S,
            )
        text = _text([*self._device, *_security(config.web, fingerprint)], config, statuses)
        self._writes_left = min(
            _WRITES_AT_ONCE, self._writes_left + (now - self._updated_at) / _SECONDS_PER_WRITE
        )
        self._updated_at = now
        if text != self._written and self._writes_left >= 1:
            self._written, self._writes_left = text, self._writes_left - 1
            self._write(STATUS_FILE, text)


def _device(web: WebConfig) -> list[str]:
    return _rows(
        {
            "Address": ", ".join(own_addresses()) or "none; not on a network",
            "Web page": page_url(web) or "off; set web.password to turn it on",
        }
    )


def _security(web: WebConfig, fingerprint: str | None) -> list[str]:
    certificate = _rows({"TLS": f"its certificate has the SHA-256 {fingerprint}"}) if fingerprint else []
    return certificate + [f"WARNING: web.{key} {WEAK}." for key in web.weak_passwords]


def _text(device: Sequence[str], config: Config, statuses: Sequence[Status]) -> str:
    """The file's text. It holds no time and no counter, so that it changes only when there is news."""
    lines = ["fightcam writes this file. Editing it changes nothing.", "", *device]
    for status in statuses:
        lines += ["", *_rows(_camera(status, config.all_cameras[status.name]))]
        lines += [f"PROBLEM: {message}" for message in status.problems.values()]
        lines += [f"WARNING: {message}" for message in status.warnings]
    return "\n".join(lines) + "\n"


def _camera(status: Status, config: Config) -> dict[str, str]:
    if any(code in status.problems for code in BLINDING_PROBLEMS):
        state = "NOT WORKING, see below"
    else:
        state = "working" if status.frames else "starting"
    rows = {
        "Name": status.name,
        "Camera": f"{state} ({status.source})",
        "Verifier": status.verifier_text if status.verifier == "off" else "on",
        "Arming": "Snoozed." if status.snooze_min else status.armed_reason,
    }
    for output in OUTPUTS:
        connected = status.outputs[output.key].connected if output.key in status.outputs else None
        link = {None: "", True: ", connected", False: ", NOT connected"}[connected]
        rows[output.title] = (output.target(config) or "off") + link
    return rows


def _rows(rows: dict[str, str]) -> list[str]:
    return [f"{label + ':':10}{value}" for label, value in rows.items()]
