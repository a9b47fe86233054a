"""Batches a live stream's packets while nothing needs their pictures at once."""

import math
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av

from fightcam.sources.stream_clock import StreamClock
from fightcam.sources.taps import BatchWindow

_MAX_UNREAD_BYTES = 80_000  # with a key frame on top, a UDP socket's buffer still holds them


class Arrival(NamedTuple):
    packet: av.Packet
    read_at: float
    """When the packet was read, on the monotonic clock."""

    unread_s: float
    """How long it may have lain in the socket before that."""


def _ended_by_an_empty_one(packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
    """Ends a stream that fails as FFmpeg ends any other, so that its last batch is not lost."""
    try:
        yield from packets
    except (av.FFmpegError, OSError):
        yield av.Packet()
        raise


def in_batches(
    packets: Iterable[av.Packet], batch_window: BatchWindow, clock: StreamClock
) -> Iterator[list[Arrival]]:
    """Groups packets. Outside the batch window each comes alone, at once. The caller moves `clock` on."""
    batch: list[Arrival] = []
    asked_at, slept_s = time.monotonic(), 0.0
    for packet in _ended_by_an_empty_one(packets):
        batch.append(Arrival(packet, now := time.monotonic(), slept_s))
        has_no_backlog = now - asked_at > clock.step_s / 3  # as it was waited for
        time_s = clock.time_s + len(batch) * clock.step_s
        flows = packet.size and clock.step_s and now - asked_at < batch_window.length_s
        if not (flows and batch_window.covers(time_s, len(batch))):
            yield batch
            batch, slept_s = [], 0.0
        elif has_no_backlog and clock.follows_stamps and not slept_s:
            to_come = min(
                math.ceil((batch_window.span_s[1] - time_s) / clock.step_s),
                batch_window.max_frames + 1 - len(batch),
                _MAX_UNREAD_BYTES // packet.size,
            )
            if to_come > 1:
                time.sleep(slept_s := to_come * clock.step_s)
        asked_at = time.monotonic()
