"""Writes to the store. What cannot be written yet waits in memory, and the alerts go on."""

import fcntl
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import BinaryIO

from fightcam.clock import WallClock
from fightcam.config.schema import Config
from fightcam.events import Alert, Event
from fightcam.files import write_atomically
from fightcam.health import Health
from fightcam.outputs.disks import MEGABYTE, Folder
from fightcam.outputs.store import EventStore, Lapse
from fightcam.outputs.worker import OutputError, Worker

COMMANDS_FILE = "commands.json"

_CHECK_S = 2.0
_AGEING_S = 3600.0
_MAX_UNWRITTEN = 400


class Journal(Worker):
    def __init__(
        self, config: Config, health: Health, clock: WallClock, on_backlog: Callable[[list[Event]], None]
    ) -> None:
        """`on_backlog` gets the events that an earlier run could not deliver."""
        super().__init__("storage", health)
        self._config = config
        self._clock = clock
        self._on_backlog = on_backlog
        self._folder = Folder(config.storage.path, "storage.path")
        self._lock: BinaryIO | None = None
        self._unwritten: deque[Callable[[], object]] = deque(maxlen=_MAX_UNWRITTEN)
        self._aged_at = time.monotonic()

    @property
    def owns_store(self) -> bool:
        return self._lock is not None

    def configure(self, config: Config) -> None:
        self.submit(lambda: self._configure(config))

    def add(self, alert: Alert) -> None:
        """`alert` should carry no frame, as it may be kept for long."""
        self._write(lambda: self._with_lapse(partial(self._store.add, alert, self._outbox_size)))
        if alert.event.event_type == "fight_end":
            self._write(lambda: self._store.prune(self._config.storage.max_events))

    def delivered(self, event: Event) -> None:
        self._write(lambda: self._store.delivered(event))

    def set_clip_start(self, event_id: str, time_s: float) -> None:
        self._write(lambda: self._store.set_clip_start(event_id, time_s))

    def save_commands(self, content: bytes) -> None:
        self._write(lambda: write_atomically(self._folder.path / COMMANDS_FILE, content, 0o640))

    @property
    def _store(self) -> EventStore:
        return EventStore.of(self._config)

    @property
    def _outbox_size(self) -> int:
        return self._config.mqtt.outbox_size if self._config.mqtt.host else 0

    def _write(self, write: Callable[[], object]) -> None:
        self.submit(lambda: self._unwritten.append(write))

    def _configure(self, config: Config) -> None:
        if config.storage.path != self._folder.path:
            self._unlock()
            self._folder = Folder(config.storage.path, "storage.path")
        self._config = config

    def _tick(self) -> float:
        free_bytes = self._folder.check()
        try:
            if self._lock is None:
                self._open()
            while self._unwritten:
                self._unwritten[0]()
                self._unwritten.popleft()
            if time.monotonic() - self._aged_at >= _AGEING_S:
                self._grow_older()
        except OSError as error:
            raise OutputError(f"{self._folder.path} cannot be written: {error.strerror}.") from error
        self._fault(f"The disk that holds {self._folder.path} is full." if free_bytes < MEGABYTE else None)
        return _CHECK_S

    def _open(self) -> None:
        lock = (self._folder.path / "lock").open("ab")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._store.open(self._outbox_size)
            self._grow_older()
            self._on_backlog(self._store.waiting())
        except BaseException as error:
            lock.close()
            if isinstance(error, BlockingIOError):
                message = f"Another fightcam is using {self._folder.path}. Give each its own storage.path."
                raise OutputError(message) from error
            raise
        self._lock = lock

    def _grow_older(self) -> None:
        self._with_lapse(self._store.grow_older)

    def _with_lapse(self, write: Callable[[Lapse], None]) -> None:
        now = time.monotonic()
        wall_s = self._clock.now().timestamp() if self._clock.synchronised() else None
        write(Lapse(now - self._aged_at, wall_s))
        self._aged_at = now

    def _unlock(self) -> None:
        if self._lock is not None:
            self._lock.close()
            self._lock = None

    def _finish(self) -> None:
        try:
            if self._lock is not None:
                self._folder.check()
                self._grow_older()
        finally:
            self._unlock()
