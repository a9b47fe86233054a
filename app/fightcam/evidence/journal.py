"""Writes to the storage folder. What the store cannot take yet waits in the spool, or else in memory."""

import fcntl
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from fightcam.clock import WallClock
from fightcam.config.schema import Config
from fightcam.errors import OutputError
from fightcam.events import Alert, Event
from fightcam.evidence.disks import MEGABYTE, Folder
from fightcam.evidence.spool import Entry, read_spool, write_spool
from fightcam.evidence.store import EventStore, Lapse, StoreBusy
from fightcam.files import write_atomically
from fightcam.health import Health
from fightcam.worker import Worker

log = logging.getLogger(__name__)

COMMANDS_FILE = "commands.json"

_CHECK_S = 2.0
_AGEING_S = 3600.0
_MAX_UNSTORED = 400
_PATIENCE_S = 0.05  # with a locked store: an alert is waiting to be kept
_BUSY_RETRY_S = 0.25
_LONGEST_LOCK_S = 10.0


class Journal(Worker):
    def __init__(
        self, config: Config, health: Health, clock: WallClock, on_backlog: Callable[[list[Event]], None]
    ) -> None:
        """`on_backlog` gets the events that an earlier run could not deliver, as far as they can be read."""
        super().__init__("storage", health)
        self.owns_store = False
        self._config = config
        self._clock = clock
        self._on_backlog = on_backlog
        self._folder = Folder(config.storage.path, "storage.path")
        self._lock: BinaryIO | None = None
        self._unstored: list[Entry] = []
        self._inherited: list[Entry] = []
        self._spool_is_stale = False
        self._unkept: list[threading.Event] = []
        self._updates: deque[Callable[[], object]] = deque(maxlen=2 * _MAX_UNSTORED)
        self._latest_id = ""
        self._commands: bytes | None = None
        self._commands_are_stale = False
        self._backlog_told = False
        self._aged_at = self._free_at = time.monotonic()

    def configure(self, config: Config) -> None:
        self.submit(lambda: self._configure(config))

    def add(self, alert: Alert) -> None:
        entry = Entry(
            event=alert.event, start_s=alert.start_s, alert_s=alert.alert_s, trace=alert.trace or []
        )
        self.submit(partial(self._add, entry, alert.kept), alert.event)

    def delivered(self, event: Event) -> None:
        self.submit(lambda: self._delivered(event))

    def set_clip_start(self, event_id: str, time_s: float) -> None:
        self.submit(lambda: self._updates.append(lambda: self._store.set_clip_start(event_id, time_s)))

    def save_commands(self, content: bytes) -> None:
        def note() -> None:
            self._commands, self._commands_are_stale = content, True

        self.submit(note)

    @property
    def _store(self) -> EventStore:
        return EventStore(self._config.storage.path, self._config.media_path, _PATIENCE_S)

    @property
    def _outbox_size(self) -> int:
        return self._config.mqtt.outbox_size if self._config.mqtt.host else 0

    def _configure(self, config: Config) -> None:
        if config.storage.path != self._folder.path:
            self._unlock()
            self._folder = Folder(config.storage.path, "storage.path")
        self._config = config

    def _add(self, entry: Entry, kept: threading.Event) -> None:
        self._unstored.append(entry)
        self._unkept.append(kept)
        self._latest_id, self._spool_is_stale = entry.event.id, True
        while len(self._unstored) > _MAX_UNSTORED:
            log.warning(
                "storage: too many events are waiting; %s will not be stored", self._unstored.pop(0).event
            )
        if entry.event.event_type == "fight_end":
            self._updates.append(lambda: self._store.prune(self._config.storage.max_events))

    def _delivered(self, event: Event) -> None:
        for entry in self._unstored:
            if entry.event == event:
                entry.sent = self._spool_is_stale = True
        self._updates.append(lambda: self._store.delivered(event))

    def _tick(self) -> float:
        try:
            self._write()
        except StoreBusy as error:
            if time.monotonic() - self._free_at > _LONGEST_LOCK_S:
                self._fault(str(error))
            return _BUSY_RETRY_S
        except (OSError, OutputError) as error:
            if not self._backlog_told:
                self._tell_backlog([])
            if isinstance(error, OSError):
                raise OutputError(f"{self._folder.path} cannot be written: {error.strerror}.") from error
            raise
        finally:
            while self._unkept:
                self._unkept.pop().set()
        self._free_at = time.monotonic()
        return _CHECK_S

    def _write(self) -> None:
        free_bytes = self._folder.check()
        if not self._holds_lock():
            self._take_folder()
        try:
            self._write_store()
        finally:  # these do not depend on the store
            self._write_commands()
            if self._spool_is_stale:
                write_spool(self._folder.path, self._unstored)
                self._spool_is_stale = False
        self._fault(f"The disk that holds {self._folder.path} is full." if free_bytes < MEGABYTE else None)

    def _holds_lock(self) -> bool:
        """Not if the folder has been deleted and made again."""
        path = self._folder.path / "lock"
        return bool(
            self._lock and path.exists() and os.path.samestat(os.fstat(self._lock.fileno()), path.stat())
        )

    def _take_folder(self) -> None:
        self._unlock()
        lock = (self._folder.path / "lock").open("ab")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            left = read_spool(self._folder.path)
        except BaseException as error:
            lock.close()
            if isinstance(error, BlockingIOError):
                message = f"Another fightcam is using {self._folder.path}. Give each its own storage.path."
                raise OutputError(message) from error
            raise
        own = {self._latest_id, *(entry.event.id for entry in self._unstored)}
        self._inherited = [entry for entry in left if entry.event.id not in own]
        self._unstored[:0] = self._inherited
        self._lock, self._spool_is_stale, self._commands_are_stale = lock, True, True

    def _write_store(self) -> None:
        store = self._store
        if not (self.owns_store and store.exists):
            self.owns_store = False
            store.open(self._outbox_size, {self._latest_id, *(entry.event.id for entry in self._unstored)})
            self._with_lapse(store.grow_older)
            self._tell_backlog(store.waiting())
            self.owns_store = True
        while self._unstored:
            self._with_lapse(partial(store.add, self._unstored[0], self._outbox_size))
            self._unstored.pop(0)
            self._spool_is_stale = True
        while self._updates:
            self._updates[0]()
            self._updates.popleft()
        if time.monotonic() - self._aged_at >= _AGEING_S:
            self._with_lapse(store.grow_older)

    def _tell_backlog(self, stored: list[Event]) -> None:
        self._on_backlog(stored + [entry.event for entry in self._inherited if not entry.sent])
        self._backlog_told = True

    def _write_commands(self) -> None:
        if self._commands is not None and self._commands_are_stale:
            path = self._folder.path / COMMANDS_FILE
            try:
                write_atomically(path, self._commands, 0o640)
            except OSError:
                path.unlink(missing_ok=True)  # or a restart would bring back a command that was taken back
                raise
            self._commands_are_stale = False

    def _with_lapse(self, write: Callable[[Lapse], None]) -> None:
        now = time.monotonic()
        wall_s = self._clock.now().timestamp() if self._clock.synchronised() else None
        write(Lapse(now - self._aged_at, wall_s))
        self._aged_at = now

    def _unlock(self) -> None:
        if self._lock is not None:
            self._lock.close()
        self._lock, self.owns_store = None, False

    def _finish(self) -> None:
        try:
            if self.owns_store:
                self._folder.check()
                with suppress(StoreBusy):
                    self._with_lapse(self._store.grow_older)
        finally:
            self._unlock()
