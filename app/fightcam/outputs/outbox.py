"""The events that wait for the broker, and when each may go."""

import logging
import math
from collections import deque
from dataclasses import dataclass, replace

from fightcam.clock import Clock
from fightcam.events import STORING_S, Alert, Event

log = logging.getLogger(__name__)

_BACKLOG_S = 15.0


@dataclass(slots=True)
class PendingEvent:
    alert: Alert
    picture_failures: int = 0


class Outbox:
    """The events that wait for the broker, oldest first. For one thread.

    An event goes once it is kept, or a crash would leave a start without an end, and after those of earlier
    runs. A disk that hangs holds it up for no longer than a few seconds.
    """

    def __init__(self, size: int, clock: Clock) -> None:
        self.size, self._clock = size, clock
        self._waiting: deque[PendingEvent] = deque()
        self._sent: deque[str] = deque(maxlen=1000)
        self._backlog_due_at = self._clock.monotonic() + _BACKLOG_S

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def oldest(self) -> PendingEvent:
        return self._waiting[0]

    @property
    def is_ready(self) -> bool:
        if not self._waiting or self._clock.monotonic() < self._backlog_due_at:
            return False
        return self.oldest.alert.is_stored.is_set() or self.age_s(self.oldest) > STORING_S

    def age_s(self, waiting: PendingEvent) -> float:
        return self._clock.monotonic() - waiting.alert.raised_at

    def add(self, alert: Alert) -> None:
        self._waiting.append(PendingEvent(replace(alert, frame=None, trace=None)))
        self._trim()

    def add_backlog(self, events: list[Event]) -> None:
        """Puts an earlier run's events first. They count as late, as a restart begins with `fight` OFF."""
        known = {*self._sent, *(str(one.alert.event) for one in self._waiting)}
        older = {
            str(event): PendingEvent(Alert(event, -math.inf)) for event in events if str(event) not in known
        }
        self._waiting.extendleft(reversed(older.values()))
        self._backlog_due_at = -math.inf
        self._trim()

    def pop_delivered(self) -> None:
        self._sent.append(str(self._waiting.popleft().alert.event))

    def _trim(self) -> None:
        while len(self._waiting) > self.size:
            log.warning("mqtt: the outbox is full; %s will not be sent", self._waiting.popleft().alert.event)
