"""The one writer of the storage folder. Events that the store cannot take wait in the spool, or in memory."""

import fcntl
import logging
import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from fightcam.clock import Clock
from fightcam.config.schema import Config
from fightcam.errors import OutputError
from fightcam.events import Alert, Event
from fightcam.evidence.alert_pictures import AlertPictures
from fightcam.evidence.database import StoreBusy
from fightcam.evidence.disks import MEGABYTE, Folder
from fightcam.evidence.small_files import Reader, SmallFiles
from fightcam.evidence.spool import SpooledEvent, read_spool, write_spool
from fightcam.evidence.store import ElapsedTime, EventStore
from fightcam.health import Health
from fightcam.worker import Worker

log = logging.getLogger(__name__)

Listener = Callable[[list[Event]], None]

_CHECK_S = 2.0
_AGEING_S = 3600.0
_MAX_UNSTORED = 400
_LOCK_TIMEOUT_S = 0.05  # with a locked store: an alert is waiting to be kept
_BUSY_RETRY_S = 0.25
_MAX_LOCK_S = 10.0


class Journal(Worker):
    def __init__(self, config: Config, health: Health, clock: Clock) -> None:
        super().__init__("storage", health, clock)
        self.owns_store = False
        self._config = config
        self._folder = Folder(config.storage.path, "storage.path")
        self._lock: BinaryIO | None = None
        self._unstored: list[SpooledEvent] = []
        self._inherited: list[SpooledEvent] = []
        self._spool_is_stale = False
        self._awaiting_storage: list[threading.Event] = []
        self._updates: deque[Callable[[], object]] = deque(maxlen=2 * _MAX_UNSTORED)
        self._open_ids: set[str] = set()
        self._files = SmallFiles()
        self.noted: Config | None = None
        """The settings whose cameras' names the store has taken over; None until it is owned and upgraded."""

        self.pictures = AlertPictures(self.save_file)
        self._backlog_listeners: dict[str, Listener] = {}
        self._untold: set[str] = set()
        self._interrupted: list[Event] = []
        self._interrupted_listener: Listener | None = None
        self._aged_at = self._free_at = self._clock.monotonic()

    def configure(self, config: Config) -> None:
        self.submit(lambda: self._configure(config))

    def add(self, alert: Alert) -> None:
        entry = SpooledEvent(
            event=alert.event, start_s=alert.start_s, alert_s=alert.alert_s, trace=alert.trace or []
        )
        self.submit(partial(self._add, entry, alert.is_stored), alert.event)

    def delivered(self, event: Event) -> None:
        self.submit(lambda: self._delivered(event))

    def update(self, change: Callable[[EventStore], object]) -> None:
        """Changes the store as soon as it allows, after the events that came before."""
        self.submit(lambda: self._updates.append(lambda: change(self._store)))

    def flush(self, timeout_s: float) -> None:
        """Waits until the store has all that was handed in before."""
        written = threading.Event()
        self.update(lambda _: written.set())
        written.wait(timeout_s)

    def save_file(self, name: str, content: bytes | None) -> None:
        self.submit(lambda: self._files.put(name, content), name)

    def ask_for_files(self, pattern: str, reader: Reader) -> None:
        self.submit(lambda: self._files.ask(pattern, reader))

    def ask_for_backlog(self, camera: str, listener: Listener) -> None:
        """Calls `listener` with a camera's events that the broker has not confirmed, as they can be read."""

        def note() -> None:
            self._backlog_listeners[camera] = listener
            self._untold.add(camera)

        self.submit(note)

    def ask_for_interrupted(self, listener: Listener) -> None:
        """Calls `listener` with the made-up ends of fights that an earlier run left open."""
        self.submit(lambda: setattr(self, "_interrupted_listener", listener))

    @property
    def _store(self) -> EventStore:
        return EventStore(self._config.storage.path, self._config.media_path, _LOCK_TIMEOUT_S)

    def _owner(self, event: Event) -> Config | None:
        """The camera that an event belongs to. A lone camera also owns those from before it was renamed."""
        return self._config.cameras.get(event.camera) if self._config.cameras else self._config

    def _outbox_size(self, event: Event) -> int:
        mqtt = (self._owner(event) or self._config).mqtt
        return mqtt.outbox_size if mqtt.host else 0

    def _configure(self, config: Config) -> None:
        if config.storage.path != self._folder.path:
            self._unlock()
            self._folder = Folder(config.storage.path, "storage.path")
        self._config = config

    def _add(self, entry: SpooledEvent, is_stored: threading.Event) -> None:
        self._unstored.append(entry)
        self._awaiting_storage.append(is_stored)
        self._open_ids.add(entry.event.id)
        self._spool_is_stale = True
        while len(self._unstored) > _MAX_UNSTORED:
            log.warning(
                "storage: too many events are waiting; %s will not be stored", self._unstored.pop(0).event
            )
        if entry.event.event_type == "fight_end":
            self._open_ids.discard(entry.event.id)
            self._updates.append(
                lambda: self.pictures.delete(self._store.prune(self._config.storage.max_events))
            )

    def _delivered(self, event: Event) -> None:
        for entry in self._unstored:
            if entry.event == event:
                entry.sent = self._spool_is_stale = True
        self._updates.append(lambda: self._store.delivered(event))

    def _tick(self) -> float:
        try:
            self._write()
        except StoreBusy as error:
            if self._clock.monotonic() - self._free_at > _MAX_LOCK_S:
                self._fault(str(error))
            return _BUSY_RETRY_S
        except (OSError, OutputError) as error:
            self._tell_backlog([])
            if isinstance(error, OSError):
                raise OutputError(f"{self._folder.path} cannot be written: {error.strerror}.") from error
            raise
        finally:
            while self._awaiting_storage:
                self._awaiting_storage.pop().set()
            if self._interrupted and self._interrupted_listener:
                ends, self._interrupted = self._interrupted, []
                self._interrupted_listener(ends)
        self._free_at = self._clock.monotonic()
        return _CHECK_S

    def _write(self) -> None:
        free_bytes = self._folder.check()
        if not self._holds_lock():
            self._take_folder()
        try:
            self._files.read(self._folder.path)
            self._write_store()
        finally:  # these do not depend on the store
            try:
                if self._spool_is_stale:
                    write_spool(self._folder.path, self._unstored)
                    self._spool_is_stale = False
            finally:
                self._files.write(self._folder.path)
        self._fault(f"The disk that holds {self._folder.path} is full." if free_bytes < MEGABYTE else None)

    def _holds_lock(self) -> bool:
        """Whether this process has the folder's lock. It has not if the folder was deleted and made again."""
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
        own = self._open_ids | {entry.event.id for entry in self._unstored}
        self._inherited = [entry for entry in left if entry.event.id not in own]
        self._unstored[:0] = self._inherited
        self._interrupted += [entry.event for entry in self._inherited if entry.event.reason == "interrupted"]
        self._lock, self._spool_is_stale = lock, True
        self._files.moved()

    def _write_store(self) -> None:
        store = self._store
        if not (self.owns_store and store.database.exists):
            self.owns_store = False
            keep_open = self._open_ids | {entry.event.id for entry in self._unstored}
            self._interrupted += store.open(self._outbox_size, keep_open)
            self._with_elapsed_time(store.add_elapsed_time)
            self._untold, self.noted, self.owns_store = set(self._backlog_listeners), None, True
        if self._untold:
            self._tell_backlog(store.waiting())
        while self._unstored:
            entry = self._unstored[0]
            self._with_elapsed_time(partial(store.add, entry, self._outbox_size(entry.event)))
            self._unstored.pop(0)
            self._spool_is_stale = True
        if self.noted is not self._config:  # after the events, which still have their old names
            store.note_settings(self._config)
            self.noted = self._config
        while self._updates:
            self._updates[0]()
            self._updates.popleft()
        if self._clock.monotonic() - self._aged_at >= _AGEING_S:
            self._with_elapsed_time(store.add_elapsed_time)

    def _tell_backlog(self, stored: list[Event]) -> None:
        events = stored + [one.event for one in self._inherited if not one.sent and one in self._unstored]
        while self._untold:
            name = self._untold.pop()
            own = [event for event in events if (owner := self._owner(event)) and owner.name == name]
            self._backlog_listeners[name](own)

    def _with_elapsed_time(self, write: Callable[[ElapsedTime], None]) -> None:
        now = self._clock.monotonic()
        wall_s = self._clock.now().timestamp() if self._clock.synchronised() else None
        write(ElapsedTime(now - self._aged_at, wall_s))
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
                    self._with_elapsed_time(self._store.add_elapsed_time)
        finally:
            self._unlock()
