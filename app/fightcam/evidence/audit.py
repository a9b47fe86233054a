"""The audit log in events.db: who armed, disarmed, snoozed, tuned, downloaded or deleted what."""

import logging
from typing import Literal, NamedTuple

from fightcam.clock import Clock
from fightcam.evidence.journal import Journal
from fightcam.evidence.store import EventStore

log = logging.getLogger(__name__)

MAX_ENTRIES = 10_000
"""For each kind of actor, so that none can push out another's entries."""

Actor = Literal["owner", "staff", "MQTT"]

_FLUSH_S = 2.0


class AuditEntry(NamedTuple):
    number: int
    time_s: float
    role: Actor
    address: str | None
    camera: str | None
    action: str


def arming_words(armed: bool) -> str:
    return "armed" if armed else "disarmed"


def snooze_words(minutes: float) -> str:
    return f"snoozed for {minutes:g} min" if minutes else "ended the snooze"


class AuditLog:
    """Safe from any thread. An entry waits for a failed disk, and also goes to the program's log."""

    def __init__(self, journal: Journal, clock: Clock) -> None:
        self._journal, self._clock = journal, clock

    def note(self, role: Actor, address: str | None, camera: str | None, action: str) -> None:
        row = self._clock.now().timestamp(), role, address, camera, action
        log.info("%s%s %s%s", role, f" at {address!r}" * bool(address), action, f" ({camera})" * bool(camera))

        def add(store: EventStore) -> None:
            last_kept = "SELECT number FROM audit WHERE role = ?1 ORDER BY 1 DESC LIMIT 1 OFFSET ?2"
            with store.database.transaction() as db:
                db.execute("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)", row)
                db.execute(
                    f"DELETE FROM audit WHERE role = ?1 AND number < ({last_kept})", (role, MAX_ENTRIES - 1)
                )

        self._journal.update(add)

    def read(self, store: EventStore, count: int, before: int | None = None) -> list[AuditEntry]:
        """The newest entries, or those before that number; newest first."""
        self._journal.flush(_FLUSH_S)
        query = "SELECT * FROM audit WHERE ?1 IS NULL OR number < ?1 ORDER BY number DESC LIMIT ?2"
        return [AuditEntry(*row) for row in store.database.read(query, before, count)]
