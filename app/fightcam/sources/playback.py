"""Turns a file's packets into frames with rising times, and can leave its still stretches undecoded."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Literal

import av

from fightcam.frames import Frame
from fightcam.sources.decoding import decode, to_frame
from fightcam.sources.stillness import MAX_KEY_STEP_S, SkipTest, StillKeys

_MAX_KEPT = int(240 * MAX_KEY_STEP_S)

Stamps = Literal["shown", "decoded"] | None
"""Which of a picture's timestamps holds. With None, each picture comes one step after the last."""


@dataclass(slots=True)
class Timeline:
    """Gives a file's pictures rising times from 0, also across the join between two recordings."""

    step_s: float
    stamps: Stamps
    time_base: Fraction | None
    last_s: float | None = None
    offset_s: float = 0.0

    def time_s(self, picture: av.VideoFrame, skipped: int = 0) -> float:
        stamp = None if self.stamps is None else picture.pts if self.stamps == "shown" else picture.dts
        time_s = 0.0 if self.last_s is None else self.last_s + (1 + skipped) * self.step_s
        if stamp is not None and (base := self.time_base):
            stamp_s = stamp * base.numerator / base.denominator
            if self.last_s is None or stamp_s + self.offset_s < self.last_s - 1:
                self.offset_s = time_s - stamp_s
            else:
                time_s = max(stamp_s + self.offset_s, self.last_s + 1e-3)
        self.last_s = time_s
        return time_s


class Player:
    """Decodes one video stream. Between key frames that pass `can_skip`, it gives only those.

    A key frame is judged when it leaves the decoder, so B-frames and decoding threads change nothing.
    """

    def __init__(
        self, stream: av.VideoStream, path: Path, timeline: Timeline, can_skip: SkipTest | None
    ) -> None:
        self.damaged = 0
        self._stream, self._path, self._timeline, self._can_skip = stream, path, timeline, can_skip
        self._keys = StillKeys()
        self._kept: list[av.Packet] = []
        """The last key frame's packet and those since; none if they are too many to skip."""

        self._largest_before = 0
        self._is_asleep = self._repeats_key = False

    def push(self, packet: av.Packet) -> Iterator[Frame]:
        """The frames that a packet gives. An empty packet ends the stream."""
        if self._is_asleep:
            if packet.size and not packet.is_keyframe and len(self._kept) < _MAX_KEPT:
                self._kept.append(packet)
                return
            if packet.is_keyframe and (frame := self._still_key(packet)):
                self._kept = [packet]
                yield frame
                return
            yield from self._wake()
        if self._can_skip:
            self._keep(packet)
        yield from self._decode(packet)

    def _keep(self, packet: av.Packet) -> None:
        if packet.is_keyframe:
            codec = self._stream.codec_context
            # After so few packets, the key frame that leaves the decoder next may be the one before.
            is_short = len(self._kept) <= codec.thread_count + codec.reorder_depth
            self._kept, self._largest_before = [packet], 0 if is_short else self._largest()
        elif 0 < len(self._kept) < _MAX_KEPT and packet.size:
            self._kept.append(packet)
        else:
            self._kept = []

    def _largest(self) -> int:
        return max((packet.size for packet in self._kept[1:]), default=0)

    def _decode(self, packet: av.Packet) -> Iterator[Frame]:
        pictures = decode(self._stream, packet, self._path)
        self.damaged += pictures is None
        for picture in pictures or ():
            if self._repeats_key:
                self._repeats_key = not picture.key_frame
                continue
            frame = to_frame(picture, self._timeline.time_s(picture), self._stream)
            yield frame
            if self._can_skip and picture.key_frame and self._kept and picture.pts == self._kept[0].pts:
                self._is_asleep = self._keys.allow_sleep(picture, frame, self._largest_before, self._can_skip)
                if self._is_asleep:
                    return

    def _still_key(self, packet: av.Packet) -> Frame | None:
        if not self._can_skip or (largest := self._largest()) > self._keys.swollen_bytes:
            return None
        self._stream.codec_context.flush_buffers()
        pictures = [decode(self._stream, part, self._path) or [] for part in (packet, av.Packet())]
        for picture in chain(*pictures):
            timeline, skipped = copy(self._timeline), len(self._kept) - 1
            frame = to_frame(picture, timeline.time_s(picture, skipped), self._stream, skipped)
            if self._keys.allow_sleep(picture, frame, largest, self._can_skip):
                self._timeline = timeline
                return frame
        return None

    def _wake(self) -> Iterator[Frame]:
        """Decodes the kept packets, from the key frame that has been given already."""
        self._keys.forget()
        self._stream.codec_context.flush_buffers()
        self._is_asleep, self._repeats_key = False, True
        for packet in self._kept:
            yield from self._decode(packet)
