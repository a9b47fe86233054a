"""Decodes only the key frames of a still scene, and on a change also the frames since the last of them."""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import av

from fightcam.frames import Frame
from fightcam.sources.decoding import to_frame
from fightcam.sources.stillness import MAX_KEY_STEP_S, StillKeys
from fightcam.sources.taps import BatchWindow, SleepControl

_CATCH_UP = 2  # more frames for each that arrives; any faster, and the verifier would miss looks
_BATCH_S = 0.5

Pictures = list[av.VideoFrame] | None


class _Kept(NamedTuple):
    packet: av.Packet
    time_s: float
    read_at: float


class Sleeper:
    """Sits between one stream's packets and its decoder. While `keeps_packets`, they go to `keep`.

    Otherwise the caller decodes them, and shows the result to `watch`. After each batch it calls `catch_up`.
    """

    def __init__(
        self,
        codec: av.VideoCodecContext,
        decode: Callable[[av.Packet], Pictures],
        control: SleepControl,
        batch_window: BatchWindow,
    ) -> None:
        self._codec, self._decode, self._control, self._batch_window = codec, decode, control, batch_window
        self._keys, self._largest = StillKeys(), 0
        self._sleeping: list[_Kept] = []
        """While asleep: the last key frame's packet, and those since."""

        self._late: deque[_Kept] = deque()
        """After waking: the packets that are still to be decoded."""

        control.gap_s = 0.0

    @property
    def keeps_packets(self) -> bool:
        return bool(self._sleeping or self._late)

    @property
    def is_asleep(self) -> bool:
        return bool(self._sleeping)

    def watch(self, packet: av.Packet, pictures: Pictures, frames: list[Frame], is_timed: bool) -> None:
        """Takes what a packet has given, and falls asleep at a key frame once the scene has been still.

        Only a stream whose every packet gives its own picture at once can be decoded in part.
        """
        is_in_order = pictures and len(pictures) == 1 and pictures[0].pts == packet.pts
        if not (pictures and is_in_order and is_timed and self._control.is_unchanged):
            self._keys.forget()
        elif not packet.is_keyframe:
            self._largest = max(self._largest, packet.size)
        elif self._allows_sleep(pictures[0], frames[0]):
            self._sleep_from(_Kept(packet, frames[0].time_s, 0.0))

    def keep(self, packet: av.Packet, time_s: float, read_at: float, is_timed: bool) -> list[Frame]:
        """Takes a packet. Returns its frame if that is a key frame that lets the sleep go on."""
        kept = _Kept(packet, time_s, read_at)
        if not self._sleeping:
            self._late.append(kept)
            return []
        self._sleeping.append(kept)
        if is_timed and self._control.is_unchanged and time_s - self._sleeping[0].time_s <= MAX_KEY_STEP_S:
            if packet.is_keyframe:
                if frame := self._unchanged_key(kept):
                    self._sleep_from(kept)
                    return [frame]
            elif packet.size <= self._keys.swollen_bytes:
                self._largest = max(self._largest, packet.size)
                self._allow_batch(time_s)
                return []
        self.wake()
        return []

    def wake(self) -> None:
        """Ends a sleep, so that `catch_up` gives every frame since the last key frame that was given."""
        if self._sleeping:
            self._decode_afresh(self._sleeping[0].packet)  # the next frames are made from it
            self._late.extend(self._sleeping[1:])
            self._sleeping = []
            self._keys.forget()
            self._batch_window.span_s = (0.0, 0.0)

    def catch_up(self, arrived: int) -> list[Frame]:
        """After waking, decodes a few more of the late packets than have just `arrived`."""
        frames = []
        for _ in range(min(arrived + _CATCH_UP, len(self._late))):
            packet, time_s, read_at = self._late.popleft()
            frames += [
                to_frame(one, time_s, self._codec, age_s=time.monotonic() - read_at)
                for one in self._decode(packet) or ()
            ]
        if not self.keeps_packets:
            self._control.gap_s = 0.0
        return frames

    def _allows_sleep(self, picture: av.VideoFrame, frame: Frame) -> bool:
        largest, self._largest, is_unchanged = self._largest, 0, self._control.is_unchanged
        return is_unchanged is not None and self._keys.allow_sleep(picture, frame, largest, is_unchanged)

    def _unchanged_key(self, kept: _Kept) -> Frame | None:
        for picture in self._decode_afresh(kept.packet) or ():
            frame = to_frame(picture, kept.time_s, self._codec, skipped=len(self._sleeping) - 2)
            return frame if self._allows_sleep(picture, frame) else None
        return None

    def _decode_afresh(self, packet: av.Packet) -> Pictures:
        self._codec.flush_buffers()
        return self._decode(packet)

    def _sleep_from(self, key: _Kept) -> None:
        self._sleeping, self._control.gap_s = [key], MAX_KEY_STEP_S
        self._allow_batch(key.time_s)

    def _allow_batch(self, time_s: float) -> None:
        """Lets packets gather in the socket, but not beyond the next key frame."""
        self._batch_window.span_s = (time_s, min(time_s + _BATCH_S, self._keys.next_due_s))
