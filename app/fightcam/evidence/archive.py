"""Writes all cameras' snapshots and clips, on a thread of its own, so that a slow disk loses no frames."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

import av

from fightcam.config.schema import Config, EvidenceConfig
from fightcam.errors import OutputError
from fightcam.events import ID_PATTERN
from fightcam.evidence.clips import GrowingClip, finish_clip, sync
from fightcam.evidence.disks import MEGABYTE, Folder
from fightcam.evidence.journal import Journal
from fightcam.evidence.retention import enforce_retention
from fightcam.evidence.store import EventStore
from fightcam.files import write_atomically
from fightcam.health import Health
from fightcam.worker import Worker

_MAX_WAITING_JPEGS = 100
_ROOM_FOR_A_CLIP = 20 * MEGABYTE
_CHECK_S = 2.0
_RETENTION_S = 600.0
_OVERFULL_S = 30.0
_OVERFULL = (
    "Clips marked as fights, with the newest clip, take more than evidence.max_size_mb, so no other is kept. "
    "Raise it, or export some and remove their marks."
)

Picture = tuple[float, bytes]


def _media_folder(config: Config) -> Folder:
    return Folder(config.media_path, "evidence.path", subfolder=config.evidence.path is None)


class Archive(Worker):
    def __init__(self, config: Config, health: Health, journal: Journal) -> None:
        super().__init__("evidence", health)
        self._config = config
        self._journal = journal
        self._folder = _media_folder(config)
        self._clips: dict[str, GrowingClip] = {}
        self._check_at = 0.0
        self._tidy_at = 0.0
        self._failure: str | None = None
        self._newest: str | None = None
        self._fits = True

    def configure(self, config: Config) -> None:
        self.submit(lambda: self._configure(config))

    def begin(self, event_id: str, jpeg: bytes, pre_roll: list[Picture]) -> None:
        self.submit(lambda: self._begin(event_id, jpeg, pre_roll), f"the clip of {event_id}")

    def extend(self, event_id: str, picture: Picture) -> None:
        self.offer(lambda: self._extend(event_id, picture), _MAX_WAITING_JPEGS)

    def secure(self, event_id: str) -> None:
        """Puts what there is on the disk, so that a power cut in the post-roll loses only post-roll."""
        self.submit(lambda: self._secure(event_id))

    def end(self, event_id: str) -> None:
        self.submit(lambda: self._end(event_id))

    @property
    def _settings(self) -> EvidenceConfig:
        """The cameras share the folder and its limits."""
        enabled = any(camera.evidence.enabled for camera in self._config.all_cameras.values())
        return self._config.evidence.model_copy(update={"enabled": enabled})

    @property
    def _store(self) -> EventStore:
        return EventStore.of(self._config)

    def _configure(self, config: Config) -> None:
        if config.media_path != self._folder.path:
            self._stop_clips()
            self._folder = _media_folder(config)
        if config.evidence != self._config.evidence:
            self._failure = None
        self._config, self._check_at, self._tidy_at = config, 0.0, 0.0

    def _begin(self, event_id: str, jpeg: bytes, pre_roll: list[Picture]) -> None:
        with self._writing():
            self._check_room(make_room=True)
            write_atomically(self._store.media_file(event_id, ".jpg"), jpeg, 0o640)
            self._newest = event_id
            self._clips[event_id] = clip = GrowingClip(self._store.media_file(event_id, ".part"))
            self._journal.set_clip_start(event_id, pre_roll[0][0])
            while pre_roll:
                clip.write(*pre_roll.pop(0))
            self._failure = None

    def _extend(self, event_id: str, picture: Picture) -> None:
        if clip := self._clips.get(event_id):
            with self._writing():
                clip.write(*picture)

    def _secure(self, event_id: str) -> None:
        if clip := self._clips.get(event_id):
            with self._writing():
                sync(clip.path)
                sync(clip.path.parent)

    def _stop_clips(self) -> None:
        """They are rescued by the next tidying."""
        while self._clips:
            self._clips.popitem()[1].close()
            self._check_at = self._tidy_at = 0.0

    def _end(self, event_id: str) -> None:
        if clip := self._clips.pop(event_id, None):
            clip.close()
            self._check_at = self._tidy_at = 0.0
            with self._writing():
                self._folder.check()
                finish_clip(clip.path)

    def _finish(self) -> None:
        for event_id in list(self._clips):
            self._end(event_id)

    def _tick(self) -> float:
        now = time.monotonic()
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
        try:
            for path in sorted(self._folder.path.iterdir()):
                if re.fullmatch(rf"{ID_PATTERN}\.part", path.name) and path.stem not in self._clips:
                    finish_clip(path)
                elif re.fullmatch(rf"\.?{ID_PATTERN}.*\.tmp", path.name):  # left by a crash
                    path.unlink(missing_ok=True)
        finally:
            settings, free_bytes = self._settings, self._folder.check()
            self._fits = enforce_retention(
                self._store, settings, free_bytes, _ROOM_FOR_A_CLIP, self._newest, self._clips
            )
            self._tidy_at = time.monotonic() + (_RETENTION_S if self._fits else _OVERFULL_S)

    def _check_room(self, make_room: bool) -> None:
        floor_mb = self._config.evidence.min_free_mb
        # Finishing a clip needs its size again for a moment.
        floor_bytes = floor_mb * MEGABYTE + sum(clip.path.stat().st_size for clip in self._clips.values())
        if self._folder.check() < floor_bytes and make_room and self._journal.owns_store:
            self._tidy()
        if self._folder.check() < floor_bytes:
            raise OutputError(
                f"The disk for {self._folder.path} is too full to record: under {floor_mb:g} MB are free."
            )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """A failed write stays reported until a clip has been started without one."""
        try:
            yield
        except OutputError:
            self._stop_clips()
            self._failure = None  # this explains it, and its end can be seen without writing
            raise
        except (av.FFmpegError, OSError) as error:
            self._stop_clips()
            self._failure = f"Recording to {self._folder.path} failed: {error.strerror}."
            raise OutputError(self._failure) from error
