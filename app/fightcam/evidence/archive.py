"""Writes all cameras' snapshots and clips, on a thread of its own, so that a slow disk loses no frames."""

import hashlib
import re
import shutil
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from itertools import dropwhile
from pathlib import Path

import av

from fightcam.clock import Clock
from fightcam.config.schema import Config
from fightcam.config.sections.storage import EvidenceConfig
from fightcam.errors import OutputError
from fightcam.events import ID_PATTERN, Alert
from fightcam.evidence.clips import GrowingClip, finish_clip, sync
from fightcam.evidence.disks import MEGABYTE, Folder
from fightcam.evidence.found_media import UNKNOWN_CAMERA, find_unlisted, list_again
from fightcam.evidence.journal import Journal
from fightcam.evidence.packets import is_b_frame
from fightcam.evidence.provenance import Provenance
from fightcam.evidence.retention import enforce_retention, files_in
from fightcam.evidence.store import EventStore
from fightcam.files import write_atomically
from fightcam.frames import Packet, Polygon
from fightcam.health import Health
from fightcam.worker import Worker

_MAX_WAITING_JOBS = 800
_MAX_WAITING_BYTES = 32 * MEGABYTE
_CHECK_S = 2.0
_RETENTION_S = 600.0
_SOON_S = 30.0
_OVERFULL = (
    "Clips marked as fights, with the newest clip, take more than evidence.max_size_mb, so no other is kept. "
    "Raise it, or export some and remove their marks."
)


def _media_folder(config: Config) -> Folder:
    return Folder(config.media_path, "evidence.path", subfolder=config.evidence.path is None)


def _size_of(packets: list[Packet]) -> int:
    return sum(len(packet.data) for packet in packets)


class Archive(Worker):
    def __init__(self, config: Config, health: Health, clock: Clock, journal: Journal) -> None:
        super().__init__("evidence", health, clock)
        self._config = config
        self._journal = journal
        self._folder = _media_folder(config)
        self._clips: dict[str, GrowingClip] = {}
        self._origins: dict[str, Provenance] = {}
        self._waiting_bytes = 0
        self._behind: set[str] = set()
        self._counting = threading.Lock()
        """Guards `_waiting_bytes` and `_behind`, which each camera's recorder writes."""

        self._check_at = 0.0
        self._tidy_at = 0.0
        self._failure: str | None = None
        self._newest: str | None = None
        self._fits = True

    def configure(self, config: Config) -> None:
        self.submit(lambda: self._configure(config))

    def begin(self, alert: Alert, jpeg: bytes, pre_roll: list[Packet], camera: Config) -> None:
        self.submit(lambda: self._begin(alert, jpeg, pre_roll, camera), f"the clip of {alert.event.id}")

    def extend(self, event_id: str, packets: list[Packet], masks: Sequence[Polygon]) -> None:
        """Adds packets to a clip. While writing is far behind, it loses frames up to the next key frame."""
        with self._counting:
            if self._waiting_bytes > _MAX_WAITING_BYTES or len(self._jobs) >= _MAX_WAITING_JOBS:
                if event_id not in self._behind:
                    self._amend(event_id, cut="the computer could not keep up, so frames are missing")
                self._behind.add(event_id)
                return
            if event_id in self._behind:
                if not (packets := list(dropwhile(lambda packet: not packet.is_key, packets))):
                    return
                self._behind.discard(event_id)
            self._waiting_bytes += _size_of(packets)
        self.submit(lambda: self._extend(event_id, packets, masks))

    def secure(self, event_id: str) -> None:
        """Flushes a clip to the disk, so that a power cut in the post-roll loses only post-roll."""
        self.submit(lambda: self._secure(event_id))

    def end(self, event_id: str, cut: str | None = None) -> None:
        """Finishes a clip. `cut` says why it ends before its fight does."""
        self.submit(lambda: self._end(event_id, cut))

    @property
    def _settings(self) -> EvidenceConfig:
        """The evidence settings of the whole device: the cameras share the folder and its limits."""
        return self._config.evidence.model_copy(update={"enabled": self._config.records})

    @property
    def _store(self) -> EventStore:
        return EventStore.of(self._config)

    def _configure(self, config: Config) -> None:
        if config.media_path != self._folder.path:
            self._stop_clips("evidence.path was changed")
            self._folder = _media_folder(config)
        if config.evidence != self._config.evidence:
            self._failure = None
        self._config, self._check_at, self._tidy_at = config, 0.0, 0.0

    def _begin(self, alert: Alert, jpeg: bytes, pre_roll: list[Packet], camera: Config) -> None:
        event_id, masks, first_s = alert.event.id, camera.privacy.masks, pre_roll[0].time_s
        alert.wait_until_stored(self._clock.monotonic())  # or a crash would leave pictures without an event
        with self._writing():
            self._check_room(make_room=True)
            write_atomically(self._store.media_file(event_id, ".jpg"), jpeg, 0o640)
            self._newest = event_id
            self._clips[event_id] = clip = GrowingClip(
                self._store.media_file(event_id, ".part"), may_copy=not any(map(is_b_frame, pre_roll))
            )
            self._origins[event_id] = origin = Provenance(
                begins=alert.event.time - timedelta(seconds=alert.alert_s - first_s),
                masks=masks,
                rotation=camera.camera.rotation,
                snapshot_sha256=hashlib.sha256(jpeg).hexdigest(),
            )
            self._journal.update(lambda store: store.begin_clip(event_id, first_s, origin))
            while pre_roll:
                clip.write(pre_roll.pop(0), masks)
            self._failure = None

    def _extend(self, event_id: str, packets: list[Packet], masks: Sequence[Polygon]) -> None:
        with self._counting:
            self._waiting_bytes -= _size_of(packets)
        if clip := self._clips.get(event_id):
            origin = self._origins[event_id]
            origin.masks = tuple(mask for mask in origin.masks if mask in masks)
            with self._writing():
                for packet in packets:
                    clip.write(packet, masks)

    def _secure(self, event_id: str) -> None:
        if clip := self._clips.get(event_id):
            with self._writing():
                sync(clip.path)
                sync(clip.path.parent)

    def _stop_clips(self, why: str) -> None:
        """Closes all unfinished clips. The next tidying rescues them."""
        while self._clips:
            event_id, clip = self._clips.popitem()
            clip.close()
            self._amend(event_id, cut=why)
            self._check_at = self._tidy_at = 0.0

    def _end(self, event_id: str, cut: str | None = None) -> None:
        with self._counting:
            self._behind.discard(event_id)
        if clip := self._clips.pop(event_id, None):
            clip.close()
            if cut:
                self._amend(event_id, cut=cut)
            self._check_at = self._tidy_at = 0.0
            with self._writing():
                self._folder.check()
                self._finish_clip(clip.path, own_packets=clip.is_copy)

    def _finish_clip(self, part: Path, **facts: object) -> None:
        if origin := self._origins.pop(part.stem, None):
            facts["masks"] = origin.masks
        self._amend(part.stem, **facts, clip_sha256=finish_clip(part))

    def _amend(self, event_id: str, **facts: object) -> None:
        self._journal.update(lambda store: store.amend_provenance(event_id, **facts))

    def _finish(self) -> None:
        for event_id in list(self._clips):
            self._end(event_id)

    def _tick(self) -> float:
        now = self._clock.monotonic()
        if now < self._check_at:
            return self._check_at - now
        self._check_at = now + _CHECK_S
        enabled = self._settings.enabled
        with self._writing():
            # Old evidence goes on expiring after recording has been turned off.
            if now >= self._tidy_at and self._journal.owns_store and (enabled or self._folder.path.is_dir()):
                self._tidy()
            if enabled:
                self._check_room(make_room=bool(self._clips))
        self._fault(self._failure or (_OVERFULL if enabled and not self._fits else None))
        return _CHECK_S

    def _tidy(self) -> None:
        self._folder.check()
        found = False
        try:
            store = self._store
            for folder in store.folders:
                shutil.rmtree(folder / ".copies", ignore_errors=True)  # earlier releases kept clips there
            earlier = [
                path
                for path in files_in(store.folders[1:])
                if path.suffix == ".part" and store.get(path.stem)
            ]
            for path in sorted((*self._folder.path.iterdir(), *earlier)):
                if re.fullmatch(rf"{ID_PATTERN}\.part", path.name) and path.stem not in self._clips:
                    self._finish_clip(path, rescued=True)
                elif re.fullmatch(rf"\.?{ID_PATTERN}.*\.tmp", path.name):  # left by a crash
                    path.unlink(missing_ok=True)
            found = self._list_unlisted(store)
        finally:
            settings, free_bytes = self._settings, self._free_bytes()
            self._fits = enforce_retention(
                self._store, settings, free_bytes, self._newest, self._clips, self._expired
            )
            self._tidy_at = self._clock.monotonic() + (_RETENTION_S if self._fits and not found else _SOON_S)

    def _list_unlisted(self, store: EventStore) -> bool:
        """Has the journal list the files that the store lacks. Returns whether there are any."""
        camera = next(iter(cameras)) if len(cameras := self._config.all_cameras) == 1 else UNKNOWN_CAMERA
        if found := find_unlisted(store, camera, {*self._clips, self._newest or ""}):
            now = self._clock.now() if self._clock.synchronised() else None
            self._journal.update(lambda store: list_again(store, found, now))
        return bool(found)

    def _expired(self, event_ids: Collection[str]) -> None:
        self._journal.pictures.delete(event_ids)
        self._journal.update(lambda store: store.amend_provenance(*event_ids, removed="expired"))

    def _free_bytes(self) -> int:
        """The disk's free space, less the size of the growing clips: finishing one needs that again."""
        return self._folder.check() - sum(clip.path.stat().st_size for clip in self._clips.values())

    def _check_room(self, make_room: bool) -> None:
        floor_mb = self._config.evidence.min_free_mb
        if self._free_bytes() < floor_mb * MEGABYTE and make_room and self._journal.owns_store:
            self._tidy()
        if self._free_bytes() < floor_mb * MEGABYTE:
            raise OutputError(
                f"The disk for {self._folder.path} is too full to record: under {floor_mb:g} MB are free."
            )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Stops all clips if a write fails. The fault stays reported until a new clip has begun well."""
        try:
            yield
        except OutputError:
            self._stop_clips("the disk was full or missing")
            self._failure = None  # this explains it, and its end can be seen without writing
            raise
        except (av.FFmpegError, OSError) as error:
            self._stop_clips("writing to the disk failed")
            self._failure = f"Recording to {self._folder.path} failed: {error.strerror}."
            raise OutputError(self._failure) from error
