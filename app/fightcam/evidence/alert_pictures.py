"""The snapshots that outputs have yet to send. An output holds only the id, and asks when it sends."""

import re
import threading
from collections.abc import Callable, Collection
from typing import NamedTuple

from fightcam.config.schema import Config
from fightcam.events import ID_PATTERN, Alert
from fightcam.evidence.views import View
from fightcam.video.pictures import masked_again, snapshot

FILES = "snapshots/*.jpg"

_NAME = re.compile(rf"snapshots/({ID_PATTERN})-(\d+)\.jpg")
_MAX_IN_MEMORY = 20


class _Picture(NamedTuple):
    jpeg: bytes
    view: View
    """The masks that it is known to have."""


class AlertPictures:
    """The latest are held in memory, and on disk only those that a stored message needs. Thread-safe."""

    def __init__(self, save: Callable[[str, bytes | None], None]) -> None:
        self._save = save
        self._lock = threading.Lock()
        self._pictures: dict[str, _Picture] = {}
        self._on_disk: set[str] = set()

    def hold(self, alert: Alert, camera: Config) -> None:
        """Makes an alert's snapshot, unless it has no frame or that has been done."""
        if alert.frame and alert.event.id not in self._pictures:
            self.put(alert.event.id, snapshot(alert.frame, camera.privacy.masks), View.of(camera))

    def put(self, event_id: str, jpeg: bytes, view: View) -> None:
        with self._lock:
            self._pictures[event_id] = _Picture(jpeg, view)

    def get(self, event_id: str, camera: Config) -> bytes | None:
        """The snapshot under the camera's present masks; None if it is gone."""
        if (picture := self._pictures.get(event_id)) is None:
            return None
        if picture.view == (view := View.of(camera)):
            return picture.jpeg
        return masked_again(picture.jpeg, view.masks, view.rotation - picture.view.rotation)

    def delete(self, event_ids: Collection[str]) -> None:
        with self._lock:
            for event_id in self._pictures.keys() & event_ids:
                self._set_on_disk(event_id, False)
                del self._pictures[event_id]

    def keep_on_disk(self, event_ids: Collection[str]) -> None:
        """Writes these to the disk and takes all others off it. Of those, the oldest are forgotten."""
        with self._lock:
            for event_id in self._pictures:
                self._set_on_disk(event_id, event_id in event_ids)
            for event_id in [one for one in self._pictures if one not in event_ids][:-_MAX_IN_MEMORY]:
                del self._pictures[event_id]

    def restore(self, files: dict[str, bytes]) -> None:
        """Takes over an earlier run's files."""
        with self._lock:
            for file, jpeg in files.items():
                if name := _NAME.fullmatch(file):
                    self._pictures[name[1]] = _Picture(jpeg, View((), int(name[2])))
                    self._on_disk.add(name[1])

    def _set_on_disk(self, event_id: str, wanted: bool) -> None:
        if wanted != (event_id in self._on_disk):
            self._on_disk ^= {event_id}
            jpeg, view = self._pictures[event_id]
            self._save(f"snapshots/{event_id}-{view.rotation}.jpg", jpeg if wanted else None)
