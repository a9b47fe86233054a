"""Snapshots and clips.

Two threads share the work. `Recorder` masks frames and keeps the pre-roll as JPEGs in memory. `Archive`
encodes and writes, so that the burst of pre-roll at an alert, or a slow disk, loses no frames.
"""

import math
import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import av

from fightcam.config.schema import Config
from fightcam.events import ID_PATTERN, Alert
from fightcam.files import write_atomically
from fightcam.frames import Frame
from fightcam.health import Health
from fightcam.outputs.clips import GrowingClip, finish_clip, sync
from fightcam.outputs.disks import MEGABYTE, Folder
from fightcam.outputs.journal import Journal
from fightcam.outputs.pictures import masked_picture, snapshot, to_jpeg
from fightcam.outputs.retention import enforce_retention
from fightcam.outputs.store import EventStore
from fightcam.outputs.worker import OutputError, Worker

_CLIP_SIDE = 640
_MIN_STEP_S = 1 / 16
_MAX_PRE_ROLL_BYTES = 10 * MEGABYTE
_LATEST_ALERT_S = 15.0  # after a fight's start: a slow board's look may have to wait for the one before
_MAX_WAITING_FRAMES = 3
_MAX_WAITING_JPEGS = 100
_FRAMES_GONE_S = 5.0
_ROOM_FOR_A_CLIP = 20 * MEGABYTE
_CHECK_S = 2.0
_RETENTION_S = 600.0

Picture = tuple[float, bytes]


class Archive(Worker):
    def __init__(self, config: Config, health: Health, journal: Journal) -> None:
        super().__init__("evidence", health)
        self._config = config
        self._journal = journal
        self._folder = Folder(config.media_path, "evidence.path")
        self._clip: GrowingClip | None = None
        self._check_at = 0.0
        self._tidy_at = 0.0
        self._failure: str | None = None

    def configure(self, config: Config) -> None:
        self.submit(lambda: self._configure(config))

    def begin(self, event_id: str, jpeg: bytes, pre_roll: list[Picture]) -> None:
        self.submit(lambda: self._begin(event_id, jpeg, pre_roll))

    def extend(self, picture: Picture) -> None:
        self.submit(lambda: self._extend(picture), _MAX_WAITING_JPEGS)

    def secure(self) -> None:
        """Puts what there is on the disk, so that a power cut in the post-roll loses only post-roll."""
        self.submit(self._secure)

    def end(self) -> None:
        self.submit(self._finish)

    @property
    def _store(self) -> EventStore:
        return EventStore.of(self._config)

    def _configure(self, config: Config) -> None:
        if config.media_path != self._folder.path:
            self._stop_clip()
            self._folder = Folder(config.media_path, "evidence.path")
        if config.evidence != self._config.evidence:
            self._failure = None
        self._config, self._check_at, self._tidy_at = config, 0.0, 0.0

    def _begin(self, event_id: str, jpeg: bytes, pre_roll: list[Picture]) -> None:
        self._stop_clip()
        with self._writing():
            self._check_room(make_room=True)
            write_atomically(self._store.media_file(event_id, ".jpg"), jpeg, 0o640)
            self._clip = GrowingClip(self._store.media_file(event_id, ".part"))
            self._journal.set_clip_start(event_id, pre_roll[0][0])
            while pre_roll:
                self._clip.write(*pre_roll.pop(0))
            self._failure = None

    def _extend(self, picture: Picture) -> None:
        if self._clip is not None:
            with self._writing():
                self._clip.write(*picture)

    def _secure(self) -> None:
        if self._clip is not None:
            with self._writing():
                sync(self._clip.path)
                sync(self._clip.path.parent)

    def _stop_clip(self) -> None:
        clip, self._clip = self._clip, None
        if clip is not None:
            clip.close()
            self._check_at = self._tidy_at = 0.0

    def _finish(self) -> None:
        clip = self._clip
        self._stop_clip()
        if clip is not None:
            with self._writing():
                self._folder.check()
                finish_clip(clip.path)

    def _tick(self) -> float:
        now = time.monotonic()
        if now < self._check_at:
            return self._check_at - now
        self._check_at = now + _CHECK_S
        enabled = self._config.evidence.enabled
        with self._writing():
            # Old evidence goes on expiring after recording has been turned off.
            if now >= self._tidy_at and self._journal.owns_store and (enabled or self._folder.path.is_dir()):
                self._tidy()
            if enabled:
                self._check_room(make_room=self._clip is not None)
        self._fault(self._failure)
        return _CHECK_S

    def _tidy(self) -> None:
        self._folder.check()
        self._tidy_at = time.monotonic() + _RETENTION_S
        growing = self._clip.path if self._clip else None
        try:
            for path in sorted(self._folder.path.iterdir()):
                if re.fullmatch(rf"{ID_PATTERN}\.part", path.name) and path != growing:
                    finish_clip(path)
                elif re.fullmatch(rf"\.?{ID_PATTERN}.*\.tmp", path.name):  # left by a crash
                    path.unlink(missing_ok=True)
        finally:
            recording = growing.stem if growing else None
            free_bytes = self._folder.check()
            enforce_retention(self._store, self._config.evidence, free_bytes, _ROOM_FOR_A_CLIP, recording)

    def _check_room(self, make_room: bool) -> None:
        floor_mb = self._config.evidence.min_free_mb
        # Finishing a clip needs its size again for a moment.
        floor_bytes = floor_mb * MEGABYTE + (self._clip.path.stat().st_size if self._clip else 0)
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
            self._stop_clip()
            self._failure = None  # this explains it, and its end can be seen without writing
            raise
        except (av.FFmpegError, OSError) as error:
            self._stop_clip()
            self._failure = f"Recording to {self._folder.path} failed: {error.strerror}."
            raise OutputError(self._failure) from error


class Recorder(Worker):
    def __init__(self, config: Config, health: Health, archive: Archive) -> None:
        super().__init__("recorder", health)
        self._config = config
        self._archive = archive
        self._offered_s = -math.inf  # the camera loop's own
        self._pre_roll: deque[Picture] = deque()
        self._last_s = -math.inf
        self._last_frame_at = 0.0
        self._until_s: float | None = None

    def configure(self, config: Config) -> None:
        self.submit(lambda: self._configure(config))

    def add_frame(self, frame: Frame) -> None:
        if self._config.evidence.enabled and frame.time_s - self._offered_s >= _MIN_STEP_S:
            self._offered_s = frame.time_s
            self.submit(lambda: self._add_frame(frame), _MAX_WAITING_FRAMES)

    def send(self, alert: Alert) -> None:
        step = self._begin if alert.event.event_type == "fight_start" else self._begin_post_roll
        self.submit(lambda: step(alert))

    def _configure(self, config: Config) -> None:
        if config.privacy != self._config.privacy or not config.evidence.enabled:
            self._pre_roll.clear()
        if not config.evidence.enabled:
            self._finish()
        self._config = config

    def _add_frame(self, frame: Frame) -> None:
        if frame.time_s <= self._last_s or not self._config.evidence.enabled:
            return
        self._last_s, self._last_frame_at = frame.time_s, time.monotonic()
        picture = (frame.time_s, to_jpeg(masked_picture(frame, self._config.privacy.masks, _CLIP_SIDE)))
        self._pre_roll.append(picture)
        while (
            self._pre_roll[0][0] < frame.time_s - self._config.evidence.pre_roll_s - _LATEST_ALERT_S
            or sum(len(jpeg) for _, jpeg in self._pre_roll) > _MAX_PRE_ROLL_BYTES
        ):
            self._pre_roll.popleft()
        if self._until_s is not None:
            self._archive.extend(picture)
            if frame.time_s >= self._until_s:
                self._finish()

    def _begin(self, alert: Alert) -> None:
        self._finish()
        if alert.frame is None or not self._config.evidence.enabled:
            return
        if not self._pre_roll:
            self._last_s = -math.inf
        self._add_frame(alert.frame)
        jpeg = snapshot(alert.frame, self._config.privacy.masks)
        from_s = min(alert.start_s - self._config.evidence.pre_roll_s, self._last_s)
        self._archive.begin(alert.event.id, jpeg, [one for one in self._pre_roll if one[0] >= from_s])
        self._until_s = alert.alert_s + self._config.evidence.max_clip_s

    def _begin_post_roll(self, alert: Alert) -> None:
        if self._until_s is not None:
            self._until_s = min(self._until_s, self._last_s + self._config.evidence.post_roll_s)
            self._archive.secure()

    def _tick(self) -> float:
        if time.monotonic() - self._last_frame_at > _FRAMES_GONE_S:
            self._finish()
        return 1.0

    def _finish(self) -> None:
        if self._until_s is not None:
            self._until_s = None
            self._archive.end()
