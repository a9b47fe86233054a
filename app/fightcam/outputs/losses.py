"""Messages that were given up, and pictures that were dropped from them, for health to show."""

import logging
import threading
from typing import Literal

from pydantic import BaseModel, ValidationError

from fightcam.outputs.output import Device

log = logging.getLogger(__name__)

LOSSES_FILE = "undelivered.json"

_SHOWN_S = 86400.0
_MAX_KEPT = 1000

Lost = Literal["message", "picture"]


class _Loss(BaseModel):
    what: Lost
    text: str
    at_s: float


class _File(BaseModel):
    version: Literal[1] = 1
    losses: list[_Loss] = []


class Losses:
    """Each is shown for a day, also across a restart, or until `clear`. Safe from any thread."""

    def __init__(self, device: Device) -> None:
        self._clock, self._journal = device.clock, device.journal
        self._lock = threading.Lock()
        self._losses: list[_Loss] = []
        self._may_save = False

    def start(self) -> None:
        self._journal.ask_for_files(LOSSES_FILE, self._load)

    def note(self, what: Lost, text: str) -> None:
        log.warning("notify: %s", text)
        with self._lock:
            self._keep([*self._losses, _Loss(what=what, text=text, at_s=self._clock.now().timestamp())])

    def clear(self) -> None:
        with self._lock:
            self._keep([])

    def summary(self, what: Lost) -> str | None:
        """The latest loss of this kind, and how many more there were."""
        texts = [one.text for one in self._recent(self._losses) if one.what == what]
        more = f" There were {len(texts)} like it within a day; see the log." if len(texts) > 1 else ""
        return texts[-1] + more if texts else None

    def _recent(self, losses: list[_Loss]) -> list[_Loss]:
        return [one for one in losses if abs(self._clock.now().timestamp() - one.at_s) < _SHOWN_S]

    def _keep(self, losses: list[_Loss]) -> None:
        self._losses = self._recent(losses)[-_MAX_KEPT:]
        if self._may_save:
            content = _File(losses=self._losses).model_dump_json().encode()
            self._journal.save_file(LOSSES_FILE, content if self._losses else None)

    def _load(self, files: dict[str, bytes]) -> None:
        try:
            earlier = _File.model_validate_json(files.get(LOSSES_FILE, b"{}")).losses
        except ValidationError:
            log.warning("notify: %s is damaged or from a newer fightcam, and is left alone", LOSSES_FILE)
            return
        with self._lock:
            self._may_save = True
            self._keep(earlier + self._losses)
