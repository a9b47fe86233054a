"""The frames and packets of network cameras."""

import time
from collections.abc import Generator
from functools import partial

import av
from av.container import InputContainer

from fightcam.config.sections.camera import RTSP, CameraConfig
from fightcam.errors import VideoError
from fightcam.frames import Frame, Packet
from fightcam.sources.batches import in_batches
from fightcam.sources.connection import WRONG_CODEC, open_stream, public_name
from fightcam.sources.decoding import check_headers, decode, to_frame
from fightcam.sources.sleep import Sleeper
from fightcam.sources.stream_clock import StreamClock
from fightcam.sources.taps import BatchWindow, PacketTap, SleepControl
from fightcam.sources.trust import Trust

_FIRST_FRAME_S = 15.0  # decoding starts at a key frame
_FEW_PACKETS = 50
_BACKLOG_S = 10.0
_MAX_PAUSE_S = 0.05

Packets = Generator[Packet, None, None]


def network_frames(
    config: CameraConfig, trust: Trust, tap: PacketTap, batch_window: BatchWindow, sleep: SleepControl
) -> Generator[Frame, None, None]:
    with open_stream(config, config.source, trust) as (container, stream):
        decode_packet = partial(decode, stream, name=public_name(config.source))
        sleeper = Sleeper(stream.codec_context, decode_packet, sleep, batch_window)
        try:
            yield from _decode(container, stream, config, tap, batch_window, sleeper)
        except (VideoError, av.FFmpegError, OSError):
            yield from _rest_of(sleeper)
            raise
        yield from _rest_of(sleeper)


def _rest_of(sleeper: Sleeper) -> Generator[Frame, None, None]:
    """The frames that were kept when a stream failed, which may show why it did."""
    sleeper.wake()
    while sleeper.keeps_packets:
        yield from sleeper.catch_up(1)
        time.sleep(_MAX_PAUSE_S)


def network_packets(config: CameraConfig, trust: Trust, address: str) -> Packets:
    """A stream's packets, without decoding them."""
    name, clock = public_name(address), StreamClock()
    with open_stream(config, address, trust) as (container, stream):
        packer, due_at = _Packer(stream, config.rotation), time.monotonic() + _FIRST_FRAME_S
        for packet in container.demux(stream):
            if (arrived := time.monotonic()) > due_at:
                raise VideoError(f"{name} has stalled.")
            check_headers(stream, packet, name)
            if packet.size and (packed := packer.pack(packet, clock.push(_stamp_s(packet), arrived))):
                due_at = arrived + config.timeout_s
                yield packed


class _Packer:
    """Converts packets from the first key frame on, and gives each key frame the stream's headers."""

    def __init__(self, stream: av.VideoStream, rotation: int) -> None:
        self._codec, self._rotation = stream.codec_context.name, rotation
        self._headers = stream.codec_context.extradata or b""
        self._begun = False

    def pack(self, packet: av.Packet, time_s: float) -> Packet | None:
        is_key = packet.is_keyframe
        self._begun |= is_key
        data = self._headers + bytes(packet) if is_key else bytes(packet)
        return Packet(data, time_s, is_key, self._codec, self._rotation) if self._begun else None


def _stamp_s(packet: av.Packet) -> float | None:
    base = packet.time_base
    return None if packet.pts is None or base is None else packet.pts * base.numerator / base.denominator


def _decode(
    container: InputContainer,
    stream: av.VideoStream,
    config: CameraConfig,
    tap: PacketTap,
    batch_window: BatchWindow,
    sleeper: Sleeper,
) -> Generator[Frame, None, None]:
    name, timeout_s, packer = public_name(config.source), config.timeout_s, _Packer(stream, config.rotation)
    stream.codec_context.thread_count = 1  # for a small stream, waking threads costs more than it saves
    since = next_at = time.monotonic()
    picture_due, busy_s, clock = since + _FIRST_FRAME_S, 0.0, StreamClock()
    has_stamps = config.source.startswith(RTSP)  # for JPEGs over HTTP, FFmpeg makes them up
    undecoded = 0

    def frames_of(packet: av.Packet, read_at: float, unread_s: float) -> list[Frame]:
        if sleeper.keeps_packets:
            if not packet.size:
                return []
            time_s = clock.push(_stamp_s(packet), read_at, unread_s)
            return sleeper.keep(packet, time_s, read_at, clock.follows_stamps)
        pictures = decode(stream, packet, name)
        frames = [
            to_frame(
                one, clock.push(one.time if has_stamps else None, read_at, unread_s), stream.codec_context
            )
            for one in pictures or ()
        ]
        sleeper.watch(packet, pictures, frames, clock.follows_stamps)
        return frames

    for batch in in_batches(container.demux(stream), batch_window, clock):
        arrived, frames = batch[-1].read_at, []
        if arrived > picture_due:  # also after FFmpeg's own timeout, which first flushes out a stale packet
            for arrival in batch[:-1] if sleeper.keeps_packets else ():
                yield from frames_of(*arrival)
            raise VideoError(f"{name} {WRONG_CODEC if undecoded > _FEW_PACKETS else 'has stalled.'}")
        for count, (packet, read_at, unread_s) in enumerate(batch, 1):
            frames += frames_of(packet, read_at, unread_s)
            if (listener := tap.listener) and packet.size and (packed := packer.pack(packet, clock.time_s)):
                listener(packed, (len(batch) - count) * clock.step_s)
        frames += sleeper.catch_up(len(batch))
        undecoded = 0 if frames or sleeper.is_asleep else undecoded + len(batch)
        if sleeper.is_asleep:
            picture_due = arrived + timeout_s
        if frames:
            # A burst is spread out at twice its real speed, or most of it would be dropped as stale.
            if (pause_s := next_at - time.monotonic()) > 0:
                time.sleep(pause_s)
                busy_s -= pause_s
            next_at = time.monotonic() + min(clock.step_s / 2, _MAX_PAUSE_S)
            picture_due = time.monotonic() + timeout_s
            yield from frames
        # Never having to wait for the network means that a backlog is growing. Reconnecting drops it.
        busy_s += time.monotonic() - arrived
        if arrived - since > _BACKLOG_S:
            if busy_s > 0.95 * (arrived - since):
                raise VideoError(f"{name} sends more than this computer can decode. Use its substream.")
            since, busy_s = arrived, 0.0
