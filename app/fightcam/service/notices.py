"""Tells the owner of a camera that is blind or left disarmed, and of failed storage, without a flood."""

import logging
import queue
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from fightcam.camera.status import BLINDING_PROBLEMS, LEFT_DISARMED, Status
from fightcam.outputs.messages import STORAGE, Notice, NoticeKind
from fightcam.outputs.notifier import Notifier
from fightcam.outputs.output import Device

log = logging.getLogger(__name__)

NOTICES_FILE = "notices.json"
NOTICES_VERSION = 1

_FAULT_S = 60.0
_OVER_S = 15.0
_FIRST_PAUSE_S = 600.0
_LAST_PAUSE_S = 6 * 3600.0
_DAY_S = 86400.0
_STORAGE_CODES = ("storage", "storage_stuck", "evidence", "evidence_stuck")


class _NoticeState(BaseModel):
    """What was last sent about a camera or the storage. Times are by the wall clock, to outlast a restart."""

    is_open: bool = False
    at_s: float = 0.0
    pause_s: float = 0.0
    """The wait before its next fault may be sent. It doubles with each fault within a day."""

    reminded_at_s: float | None = None


class _File(BaseModel):
    version: int = NOTICES_VERSION
    told: dict[str, _NoticeState] = {}


@dataclass(slots=True)
class _FaultTimer:
    bad_s: float = 0.0
    good_s: float = 0.0


class Notices:
    """Decides when a fault or a reminder is sent. For the supervisor's thread."""

    def __init__(self, device: Device) -> None:
        self._device, self._notifier = device, device.shared(Notifier)
        self._told: dict[str, _NoticeState] = {}
        self._timers: dict[str, _FaultTimer] = {}
        self._loaded: queue.SimpleQueue[dict[str, bytes]] = queue.SimpleQueue()
        self._may_save = False
        self._updated_at = self._device.clock.monotonic()

    def start(self) -> None:
        self._device.journal.ask_for_files(NOTICES_FILE, self._loaded.put)

    def update(self, statuses: Sequence[Status]) -> None:
        if not self._loaded.empty():
            self._load(self._loaded.get().get(NOTICES_FILE, b"{}"))
        now = self._device.clock.monotonic()
        step_s, self._updated_at = min(now - self._updated_at, 5), now
        self._track(STORAGE, _texts(self._device.health.problems, _STORAGE_CODES), True, step_s)
        for status in statuses:
            # A closed bar is dark, so a disarmed camera is only missed once it delivers nothing.
            fault = _texts(status.problems, BLINDING_PROBLEMS if status.armed else ("camera", "loop"))
            self._track(
                status.name,
                fault,
                status.has_picture and not _texts(status.problems, BLINDING_PROBLEMS),
                step_s,
            )
            self._remind(status)

    def tell_at_once(self, camera: str, fault: str) -> None:
        self._track(camera, fault, False, _FAULT_S)

    def _track(self, subject: str, fault: str, is_well: bool, step_s: float) -> None:
        timer, told = self._timers.setdefault(subject, _FaultTimer()), self._told.get(subject, _NoticeState())
        timer.bad_s += step_s if fault else 0
        timer.good_s = timer.good_s + step_s if is_well and not fault else 0
        now_s = self._device.clock.now().timestamp()
        since_s = abs(now_s - told.at_s)  # the clock may have been set back
        if timer.good_s >= _OVER_S:
            timer.bad_s = 0
            if told.is_open:
                self._send(subject, "recovered", "works again", "The fault is over.")
                self._note(subject, is_open=False)
        elif not fault or timer.bad_s < _FAULT_S:
            return
        elif told.is_open and since_s >= _DAY_S:
            self._send(
                subject, "fault", "is still failing" if subject == STORAGE else "is still blind", fault
            )
            self._note(subject, at_s=now_s)
        elif not told.is_open and since_s >= told.pause_s:
            self._send(subject, "fault", "has failed" if subject == STORAGE else "is blind", fault)
            pause_s = min(max(2 * told.pause_s * (since_s < _DAY_S), _FIRST_PAUSE_S), _LAST_PAUSE_S)
            self._note(subject, is_open=True, at_s=now_s, pause_s=pause_s)

    def _remind(self, status: Status) -> None:
        last_s = self._told.get(status.name, _NoticeState()).reminded_at_s
        now_s = self._device.clock.now().timestamp()
        if not status.left_disarmed:
            self._note(status.name, reminded_at_s=None)
        elif last_s is None or abs(now_s - last_s) >= _DAY_S:
            if last_s is not None:
                self._send(status.name, "reminder", "is still disarmed", LEFT_DISARMED)
            self._note(status.name, reminded_at_s=now_s)

    def _send(self, subject: str, kind: NoticeKind, news: str, detail: str) -> None:
        name = f"The storage of {self._device.config.name}" if subject == STORAGE else subject
        self._notifier.post_notice(Notice(kind, subject, f"{name} {news}", detail))

    def _note(self, subject: str, **changes: object) -> None:
        old = self._told.get(subject, _NoticeState())
        if any(getattr(old, name) != value for name, value in changes.items()):
            self._told[subject] = old.model_copy(update=changes)
            self._save()

    def _save(self) -> None:
        if self._may_save:
            self._device.journal.save_file(NOTICES_FILE, _File(told=self._told).model_dump_json().encode())

    def _load(self, content: bytes) -> None:
        try:
            file = _File.model_validate_json(content)
        except ValidationError:
            log.warning("%s is damaged, so a notice may be repeated", NOTICES_FILE)
            file = _File()
        if file.version <= NOTICES_VERSION:
            open_now = {subject: told for subject, told in self._told.items() if told.is_open}
            self._told, self._may_save = self._told | file.told | open_now, True
            if self._told != file.told:
                self._save()


def _texts(problems: dict[str, str], codes: Sequence[str]) -> str:
    return " ".join(problems[code] for code in codes if code in problems)
