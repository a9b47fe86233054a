"""On a simulated clock."""

from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fightcam.sources import batches
from fightcam.sources.stream_clock import StreamClock
from fightcam.sources.taps import BatchWindow


class Stream:
    """A camera that sends at these times, and a reader that asks for a new rest after each batch."""

    def __init__(self, sent, batch_s, *, stamps=None, work_s=0.001, size=4000, max_frames=20):
        self.now, self.sleeps = 0.0, []
        self.lengths, self.delays, self.times = [], [], []
        batch_window, clock, stamps = (
            BatchWindow(max_frames=max_frames),
            StreamClock(),
            sent if stamps is None else stamps,
        )
        with patch.object(batches, "time", SimpleNamespace(monotonic=lambda: self.now, sleep=self._sleep)):
            for batch in batches.in_batches(self._packets(sent, size), batch_window, clock):
                self.lengths.append(len(batch))
                for packet, read_at, unread_s in batch:
                    assert packet.index == len(self.times)
                    self.delays.append(self.now - sent[packet.index])
                    self.times.append(clock.push(stamps[packet.index], read_at, unread_s))
                self.now += work_s * len(batch)
                batch_window.span_s = (clock.time_s, clock.time_s + batch_s)

    def _sleep(self, seconds):
        self.now += seconds
        self.sleeps.append(seconds)

    def _packets(self, sent, size):
        for index, time_s in enumerate(sent):
            self.now = max(self.now, time_s)
            yield SimpleNamespace(index=index, size=size * (index < len(sent) - 1))  # as PyAV ends a stream


@given(st.sampled_from([7.5, 12.5, 20, 30]), st.floats(0, 0.7), st.floats(0, 0.7), st.floats(0.98, 1.02))
def test_no_packet_is_lost_or_waits_much_longer_than_the_rest(fps, batch_s, load, clock_error):
    sent = np.arange(1000) / fps
    stream = Stream(sent, batch_s, stamps=sent * clock_error, work_s=load / fps)
    assert stream.times == pytest.approx(sent * clock_error)
    assert max(stream.delays) <= 1.03 * batch_s + 2 / fps


def test_without_a_rest_each_packet_comes_at_once():
    stream = Stream(np.arange(100) / 20, 0)
    assert set(stream.lengths) == {1} and max(stream.delays) == 0 and not stream.sleeps


def test_a_rest_is_slept_through_as_far_as_there_is_room():
    sent = np.arange(200) / 20
    assert np.median(Stream(sent, 0.37).lengths) == 8 and np.median(Stream(sent, 0.37).sleeps) > 0.3
    assert max(Stream(sent, 0.37, max_frames=2).lengths) == 3
    assert not Stream(sent, 0.37, size=60_000).sleeps


def test_a_backlog_is_worked_off_without_sleeping():
    sent = np.arange(400) / 20
    stream = Stream(np.where((sent > 5) & (sent < 8), 8, sent), 0.37, stamps=sent, work_s=0.03)
    assert max(stream.delays[-100:]) < 0.5


@pytest.mark.parametrize("first_lost", range(100, 114))
def test_frames_that_were_lost_during_a_rest_leave_their_gap(first_lost):
    sent = np.delete(np.arange(200) / 20, range(first_lost, first_lost + 8))
    assert Stream(sent, 0.67).times == pytest.approx(sent)


def test_a_stream_that_is_timed_by_its_arrivals_keeps_even_steps():
    stream = Stream(np.arange(400) / 30, 0.67, stamps=[None] * 400)
    assert np.diff(stream.times)[100:] == pytest.approx(1 / 30, rel=0.02)
