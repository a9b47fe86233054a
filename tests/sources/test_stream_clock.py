import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fightcam.sources.stream_clock import StreamClock

RATES = st.sampled_from([7.5, 12.5, 20, 30, 60])
BURSTS = st.integers(1, 7)


def times(stamps, fps, burst):
    clock = StreamClock()
    return np.array([clock.push(stamp, index // burst * burst / fps) for index, stamp in enumerate(stamps)])


@given(RATES, BURSTS, st.integers(0, 99))
def test_true_timestamps_are_kept_however_the_frames_arrive(fps, burst, seed):
    stamps = (np.arange(400) + np.random.default_rng(seed).uniform(0, 0.2, 400)) / fps
    assert times(stamps + 1e4, fps, burst) == pytest.approx(stamps - stamps[0])


@given(RATES, BURSTS, st.lists(st.sampled_from([None, 0, 3, -9800, 1e-4]), min_size=1, max_size=5))
def test_wrong_timestamps_give_way_to_the_rate_of_arrival(fps, burst, steps):
    stamps = [None if step is None else index * step for index, step in enumerate(steps * 500)][:500]
    found = np.diff(times(stamps, fps, burst))
    assert found.min() > 0 and found[-100:] == pytest.approx(1 / fps, rel=0.25)


def test_a_real_gap_is_kept():
    clock = StreamClock()
    stamps = [index / 20 + 1.5 * (index > 100) for index in range(150)]
    assert [clock.push(stamp, stamp) for stamp in stamps] == pytest.approx(stamps)
