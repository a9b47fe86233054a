"""Work around the loop that touches files: reloading, status.txt and the control socket."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from fightcam.camera.status import status_text
from fightcam.errors import FightcamError
from fightcam.service import control
from fightcam.service.core import Service
from fightcam.worker import Worker

STATUS_FILE = "status.txt"

_POLL_S = 0.5
# A fault that comes and goes all day must not wear the card: a few writes at once, then one in ten minutes.
_WRITES_AT_ONCE = 20
_SECONDS_PER_WRITE = 600.0


@contextmanager
def looked_after(service: Service) -> Iterator[None]:
    caretaker = _Caretaker(service)
    caretaker.start()
    try:
        yield
    finally:
        caretaker.close()


class _Caretaker(Worker):
    def __init__(self, service: Service) -> None:
        super().__init__("caretaker", service.health)
        self._service = service
        self._written = ""
        self._writes_left = float(_WRITES_AT_ONCE)
        self._listening_as: object = None
        self._socket = ExitStack()
        self._ticked_at = time.monotonic()

    def _tick(self) -> float:
        now, service = time.monotonic(), self._service
        config = service.config
        if self._listening_as != (config.name, config.storage.path):
            self._listening_as = (config.name, config.storage.path)
            self._socket.close()
            self._socket.enter_context(control.listen(config, self._answer))
        self._writes_left = min(
            _WRITES_AT_ONCE, self._writes_left + (now - self._ticked_at) / _SECONDS_PER_WRITE
        )
        self._ticked_at = now
        if service.config_path is not None:
            status = service.status()
            service.config_file.note_working(config, status.working_sections)
            text = status_text(status, config)
            if text != self._written and self._writes_left >= 1:
                self._written, self._writes_left = text, self._writes_left - 1
                service.config_file.write_beside(STATUS_FILE, text)
            service.config_file.poll()
        self._fault(None)
        return _POLL_S

    def _finish(self) -> None:
        self._socket.close()

    def _answer(self, request: str) -> dict[str, Any]:
        if request not in ("status", "test-alarm"):
            raise FightcamError("unknown request")
        event = self._service.test_alarm() if request == "test-alarm" else None
        status = self._service.status()
        names = (
            "problems",
            "armed",
            "source",
            "verifier_text",
            "threshold",
            "model_sha256",
            "frames",
            "frame_rate_hz",
            "analysis_rate_hz",
        )
        reply = {name: getattr(status, name) for name in (*names, "broker_connected", "events_waiting")}
        return reply | {"event_id": event and event.id}
