"""The last day's alerts of all cameras, and whether somebody has answered each."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from fightcam.config.schema import Config
from fightcam.events import Event
from fightcam.evidence.store import EventStore
from fightcam.outputs.notifier import Notifier
from fightcam.outputs.output import Device

_KEPT_S = 86400.0
_TEST_SHOWN_S = 60.0
_MAX_KEPT = 200


@dataclass(slots=True)
class _Alert:
    event: Event
    raised_at: float
    is_answered: bool = False
    silence: Callable[[], None] = lambda: None


class Answers:
    """An alert is answered by acknowledging it, or by marking or deleting its event. Safe from any thread."""

    def __init__(self, device: Device) -> None:
        self._device, self._clock = device, device.clock
        self._notifier = device.shared(Notifier)
        self._lock = threading.Lock()
        self._alerts: list[_Alert] = []

    def start(self) -> None:
        self._device.journal.update(self._load)

    def configure(self, config: Config) -> None:
        """It has no settings."""

    def report_health(self) -> None:
        """It cannot fail."""

    def close(self) -> None:
        """The store has every answer."""

    def add(self, event: Event, silence: Callable[[], None]) -> None:
        """Notes a new alert. `silence` is called when it is acknowledged."""
        with self._lock:
            new = _Alert(event, self._clock.monotonic(), silence=silence)
            self._alerts = [*self._alerts, new][-_MAX_KEPT:]

    def unanswered(self, camera: str | None = None) -> list[Event]:
        """The alerts that await an answer, oldest first: one camera's, or all. A test waits for a minute."""
        now = self._clock.monotonic()
        return [
            one.event
            for one in self._of(camera)
            if not one.is_answered and now - one.raised_at < (_TEST_SHOWN_S if one.event.test else _KEPT_S)
        ]

    def latest(self, camera: str) -> Event | None:
        return next((one.event for one in reversed(self._of(camera))), None)

    def are_all_answered(self, camera: str) -> bool | None:
        """Whether a camera's latest alert is answered and no other awaits it; None if it has had none."""
        alerts = self._of(camera)
        return alerts[-1].is_answered and not self.unanswered(camera) if alerts else None

    def acknowledge(self, event_id: str) -> None:
        """Silences an alert, ends its escalation and tells the others. Only the first time is stored."""
        now = self._clock.now()
        self._device.journal.update(lambda store: store.acknowledge(event_id, now))
        if alert := self._answer(event_id):
            alert.silence()
            self._notifier.end_escalation(alert.event, tell=True)

    def dismiss(self, event_id: str) -> None:
        """Ends the escalation of an event that was marked or deleted. Nobody is told."""
        if alert := self._answer(event_id):
            self._notifier.end_escalation(alert.event, tell=False)

    def _of(self, camera: str | None) -> list[_Alert]:
        config = self._device.config
        return [one for one in self._alerts if camera in (None, config.of_event(one.event.camera).name)]

    def _answer(self, event_id: str) -> _Alert | None:
        """Notes an alert as answered. Returns it, unless it is unknown or was answered before."""
        with self._lock:
            for one in self._alerts:
                if one.event.id == event_id and not one.is_answered:
                    one.is_answered = True
                    return one
        return None

    def _load(self, store: EventStore) -> None:
        stored, now = store.answers(_MAX_KEPT), self._clock.monotonic()
        with self._lock:
            known = {one.event.id for one in self._alerts}
            earlier = [
                _Alert(event, now - age_s, is_answered)
                for event, age_s, is_answered in stored
                if age_s < _KEPT_S and not event.test and event.id not in known
            ]
            self._alerts = earlier + self._alerts
