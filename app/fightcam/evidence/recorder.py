"""Keeps one camera's pre-roll, and decides what goes into each clip.

It holds the camera's own packets. While none come, it makes a JPEG of each frame.
"""

import math
from collections import deque

from fightcam.clock import Clock
from fightcam.config.schema import Config
from fightcam.events import Alert
from fightcam.evidence.archive import Archive
from fightcam.evidence.disks import MEGABYTE
from fightcam.evidence.packets import as_packet
from fightcam.evidence.pre_roll import PreRoll
from fightcam.frames import Frame, Packet
from fightcam.health import Health
from fightcam.video.pictures import snapshot
from fightcam.worker import Worker

_MAX_PRE_ROLL_BYTES = 32 * MEGABYTE
_JPEG_BYTES_PER_PIXEL = 32  # for the whole pre-roll: about 15 s at 20 frames a second
_MAX_WAITING_FRAMES = 6
_MAX_WAITING_PACKETS = 600
_PACKETS_GONE_S = 2.0
_FRAMES_GONE_S = 5.0
_MAX_DRIFT_S = 2.0
_MIN_STEP_S = 1e-3


class Recorder(Worker):
    def __init__(self, config: Config, health: Health, clock: Clock, archive: Archive) -> None:
        super().__init__("recorder", health, clock)
        self._config = config
        self._archive = archive
        # Written by the source's and the loop's threads, so that a packet wakes nobody:
        self._arrived: deque[tuple[float, Packet]] = deque()
        self._packet_at = -math.inf
        self._awaits_key = True
        self._clock_offset_s: float | None = None
        self._unraised_since_s: float | None = None
        self._accepts_from = math.inf
        # The worker's own:
        self._pre_roll = PreRoll()
        self._last_s = self._stream_s = -math.inf
        self._last_frame_at = 0.0
        self._until_s: float | None = None
        self._event_id, self._is_over = "", False
        self._paused = False

    @property
    def is_active(self) -> bool:
        return self._accepts_from < math.inf and self._config.evidence.enabled

    @property
    def takes_frames(self) -> bool:
        """Whether recording is active and needs frames, as no packets come."""
        return self.is_active and self._clock.monotonic() - self._packet_at > _PACKETS_GONE_S

    def configure(self, config: Config) -> None:
        self.submit(lambda: self._configure(config))

    def add_packet(self, packet: Packet, age_s: float = 0.0) -> None:
        """Takes a packet that arrived `age_s` ago. Its time is on the stream's own clock."""
        now, full = self._clock.monotonic(), len(self._arrived) >= _MAX_WAITING_PACKETS
        wanted = self.is_active and now - age_s >= self._accepts_from
        self._awaits_key = full or not wanted or (self._awaits_key and not packet.is_key)
        if not self._awaits_key:
            self._packet_at = now
            self._arrived.append((now - age_s, packet))

    def add_frame(self, frame: Frame, unraised_since_s: float | None = None) -> None:
        """Takes a frame. `unraised_since_s` is the start of a fight that waits, as during a cooldown."""
        self._clock_offset_s, self._unraised_since_s = (
            frame.time_s + frame.age_s - self._clock.monotonic(),
            unraised_since_s,
        )
        if self.takes_frames:
            self._awaits_key = True
            self.submit_if_room(lambda: self._add_frame(frame, unraised_since_s), _MAX_WAITING_FRAMES)

    def set_paused(self, paused: bool) -> None:
        """Pauses or resumes. While paused nothing is recorded, not even a test alarm, and nothing is held."""
        self._accepts_from = math.inf if paused else min(self._accepts_from, self._clock.monotonic())
        self.submit(lambda: self._set_paused(paused))

    def send(self, alert: Alert) -> None:
        step = self._begin if alert.event.event_type == "fight_start" else self._begin_post_roll
        self.submit(lambda: step(alert), alert.event)

    def _configure(self, config: Config) -> None:
        same_view = (config.privacy, config.camera) == (self._config.privacy, self._config.camera)
        if not (same_view and config.evidence.enabled):
            self._take_packets()
            self._forget()
        if not config.evidence.enabled:
            self._close_clip()
        self._config = config

    def _set_paused(self, paused: bool) -> None:
        self._paused = paused
        if paused:
            self._take_packets()
            self._forget()
            self._close_clip()

    def _forget(self) -> None:
        self._awaits_key, self._packet_at = True, -math.inf
        self._arrived.clear()
        self._pre_roll.clear()

    def _add_frame(self, frame: Frame, since_s: float | None) -> None:
        if frame.time_s > self._last_s and self._config.evidence.enabled:
            max_bytes = max(_JPEG_BYTES_PER_PIXEL * frame.gray.size, _MAX_PRE_ROLL_BYTES // 3)
            self._add([as_packet(frame)], since_s, max_bytes)

    def _take_packets(self) -> None:
        """Moves arrived packets onto the frames' clock. They keep their spacing unless they drift from it."""
        if (offset_s := self._clock_offset_s) is None:
            return
        packets, time_s = [], self._last_s
        while self._arrived:
            arrived_at, packet = self._arrived.popleft()
            step_s, self._stream_s = packet.time_s - self._stream_s, packet.time_s
            if not (step_s > 0 and abs(time_s + step_s - arrived_at - offset_s) <= _MAX_DRIFT_S):
                time_s = max(arrived_at + offset_s, time_s + _MIN_STEP_S)
            else:
                time_s += step_s
            packets.append(packet._replace(time_s=time_s))
        if packets:
            self._add(packets, self._unraised_since_s, _MAX_PRE_ROLL_BYTES)

    def _add(self, packets: list[Packet], since_s: float | None, max_bytes: int) -> None:
        self._last_s, self._last_frame_at = packets[-1].time_s, self._clock.monotonic()
        for packet in packets:
            self._pre_roll.add(packet)
        needed_from_s = (self._last_s if since_s is None else since_s) - self._config.evidence.pre_roll_s
        self._pre_roll.trim(needed_from_s, max_bytes)
        if not self._pre_roll:
            self._forget()
        if self._until_s is not None:
            count = sum(packet.time_s < self._until_s for packet in packets)
            self._archive.extend(self._event_id, packets[: count + 1], self._config.privacy.masks)
            if count < len(packets):
                self._close_clip(None if self._is_over else "it reached evidence.max_clip_s")

    def _begin(self, alert: Alert) -> None:
        self._take_packets()
        self._close_clip()
        if alert.frame is None or self._paused or not self._config.evidence.enabled:
            return
        if not self._pre_roll:
            self._last_s = -math.inf
        if self._clock.monotonic() - self._packet_at > _PACKETS_GONE_S or not self._pre_roll:
            self._add_frame(alert.frame, alert.start_s)
        pre_roll = self._pre_roll.since(alert.start_s - self._config.evidence.pre_roll_s)
        self._archive.begin(alert, snapshot(alert.frame, self._config.privacy.masks), pre_roll, self._config)
        self._event_id, self._is_over = alert.event.id, False
        self._until_s = alert.alert_s + self._config.evidence.max_clip_s

    def _begin_post_roll(self, alert: Alert) -> None:
        self._take_packets()
        self._is_over = True
        if self._until_s is not None:
            self._until_s = min(self._until_s, self._last_s + self._config.evidence.post_roll_s)
            self._archive.secure(self._event_id)

    def _tick(self) -> float:
        if not self._jobs:  # or packets would overtake the frames from before them
            self._take_packets()
        if self._clock.monotonic() - self._last_frame_at > _FRAMES_GONE_S:
            self._close_clip()
        return 1.0 if self._until_s is None else 0.25

    def _finish(self) -> None:
        self._take_packets()
        self._close_clip()

    def _close_clip(self, cut: str | None = None) -> None:
        if self._until_s is not None:
            self._until_s = None
            self._archive.end(self._event_id, cut)
