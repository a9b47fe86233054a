"""Masks frames, keeps the pre-roll as JPEGs in memory, and decides what goes into each clip."""

import math
import time
from collections import deque

from fightcam.config.schema import Config
from fightcam.events import Alert
from fightcam.evidence.archive import Archive, Picture
from fightcam.evidence.disks import MEGABYTE
from fightcam.frames import Frame
from fightcam.health import Health
from fightcam.video.pictures import masked_picture, snapshot, to_jpeg
from fightcam.worker import Worker

_CLIP_SIDE = 640
_MIN_STEP_S = 1 / 16
_MAX_PRE_ROLL_BYTES = 10 * MEGABYTE
_LATEST_ALERT_S = 15.0  # after a fight's start: a slow board's look may have to wait for the one before
_MAX_WAITING_FRAMES = 3
_FRAMES_GONE_S = 5.0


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
        self._event_id = ""
        self._paused = False

    def configure(self, config: Config) -> None:
        self.submit(lambda: self._configure(config))

    def add_frame(self, frame: Frame, unraised_since_s: float | None = None) -> None:
        """`unraised_since_s` is the start of a fight that has yet to be raised, as during a cooldown."""
        if self._config.evidence.enabled and frame.time_s - self._offered_s >= _MIN_STEP_S:
            self._offered_s = frame.time_s
            self.offer(lambda: self._add_frame(frame, unraised_since_s), _MAX_WAITING_FRAMES)

    def set_paused(self, paused: bool) -> None:
        """While paused nothing is recorded, not even a test alarm, and nothing is held."""
        self.submit(lambda: self._set_paused(paused))

    def send(self, alert: Alert) -> None:
        step = self._begin if alert.event.event_type == "fight_start" else self._begin_post_roll
        self.submit(lambda: step(alert), alert.event)

    def _configure(self, config: Config) -> None:
        if config.privacy != self._config.privacy or not config.evidence.enabled:
            self._pre_roll.clear()
        if not config.evidence.enabled:
            self._finish()
        self._config = config

    def _set_paused(self, paused: bool) -> None:
        self._paused = paused
        if paused:
            self._pre_roll.clear()
            self._finish()

    def _add_frame(self, frame: Frame, since_s: float | None) -> None:
        if frame.time_s <= self._last_s or not self._config.evidence.enabled:
            return
        self._last_s, self._last_frame_at = frame.time_s, time.monotonic()
        picture = (frame.time_s, to_jpeg(masked_picture(frame, self._config.privacy.masks, _CLIP_SIDE)))
        self._pre_roll.append(picture)
        self._trim((frame.time_s if since_s is None else since_s) - self._config.evidence.pre_roll_s)
        if self._until_s is not None:
            self._archive.extend(self._event_id, picture)
            if frame.time_s >= self._until_s:
                self._finish()

    def _trim(self, needed_from_s: float) -> None:
        """If what is needed does not fit, it loses the frame nearest to its neighbours, and not its start."""
        held = self._pre_roll
        while len(held) > 1 and held[0][0] < needed_from_s - _LATEST_ALERT_S:
            held.popleft()
        while len(held) > 2 and sum(len(jpeg) for _, jpeg in held) > _MAX_PRE_ROLL_BYTES:
            if held[0][0] < needed_from_s:
                held.popleft()
            else:
                del held[min(range(1, len(held) - 1), key=lambda i: held[i + 1][0] - held[i - 1][0])]

    def _begin(self, alert: Alert) -> None:
        self._finish()
        if alert.frame is None or self._paused or not self._config.evidence.enabled:
            return
        if not self._pre_roll:
            self._last_s = -math.inf
        self._add_frame(alert.frame, alert.start_s)
        jpeg = snapshot(alert.frame, self._config.privacy.masks)
        from_s = min(alert.start_s - self._config.evidence.pre_roll_s, self._last_s)
        self._archive.begin(alert.event.id, jpeg, [one for one in self._pre_roll if one[0] >= from_s])
        self._event_id = alert.event.id
        self._until_s = alert.alert_s + self._config.evidence.max_clip_s

    def _begin_post_roll(self, alert: Alert) -> None:
        if self._until_s is not None:
            self._until_s = min(self._until_s, self._last_s + self._config.evidence.post_roll_s)
            self._archive.secure(self._event_id)

    def _tick(self) -> float:
        if time.monotonic() - self._last_frame_at > _FRAMES_GONE_S:
            self._finish()
        return 1.0

    def _finish(self) -> None:
        if self._until_s is not None:
            self._until_s = None
            self._archive.end(self._event_id)
