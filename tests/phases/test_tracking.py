import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fightcam.frames import Frame
from fightcam.phases import tracker
from fightcam.phases.observer import PIXEL_MEASURES, PeopleObserver
from fightcam.phases.track_table import track_people
from support import walkers
from support.walkers import DARK, LIGHT, WIDTH


def places(track_table, time_s):
    """The x of each track at that time, in pixels."""
    rows = np.isclose(track_table.times_s, time_s, atol=0.051)
    x = (track_table.boxes[rows, 0] + track_table.boxes[rows, 2] / 2) * WIDTH
    return dict(zip(track_table.tracks[rows].tolist(), x.tolist(), strict=True))


def who_is_who(track_table, script, time_s):
    found = places(track_table, time_s)
    assert len(found) == len(script(time_s))
    people = [min(found, key=lambda track: abs(found[track] - x)) for x, _, _ in script(time_s)]
    assert [found[track] for track in people] == pytest.approx([x for x, _, _ in script(time_s)], abs=12)
    return people


def meet_and_turn_back(t):
    apart = np.interp(t, [0, 2, 4, 6], [120, 5, 5, 120])
    return [(160 - apart, DARK, 0), (160 + apart, LIGHT, 0)]


def scuffle_and_swap(t):
    apart = np.interp(t, [0, 2, 4, 6], [120, 10, -10, -120])
    flail = 25 if 2 < t < 4 else 0
    return [(160 - apart, DARK, flail), (160 + apart, LIGHT, flail)]


def look_alikes_passing(t):
    return [(x, DARK, 0) for x, _, _ in walkers.passing(t)]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("script", "after_s"),
    [
        (walkers.passing, 4.5),
        (look_alikes_passing, 4.5),
        (meet_and_turn_back, 5.5),
        (scuffle_and_swap, 5.5),
        (walkers.brawl, 6.5),
    ],
)
def test_two_people_keep_their_tracks_through_a_merge(script, after_s, seed):
    track_table = track_people(walkers.frames(script, after_s + 0.2, seed=seed))
    assert who_is_who(track_table, script, after_s) == who_is_who(track_table, script, 1.5)


def test_somebody_who_stops_is_held_and_then_forgotten():
    track_table = track_people(walkers.frames(lambda t: [(40 + 50 * min(t, 3), DARK, 0)], 8))
    assert list(places(track_table, 5).values()) == pytest.approx([190], abs=10)
    assert track_table.times_s.max() < 3.5 + tracker.MAX_STILL_S


def test_a_number_is_not_kept_for_ever(monkeypatch):
    monkeypatch.setattr(tracker, "MAX_AGE_S", 2)
    track_table = track_people(walkers.frames(lambda t: [(40 + 40 * t, DARK, 0)], 6))
    assert max(np.ptp(track_table.times_s[rows]) for rows in track_table.track_rows()) <= 2
    assert track_table.times_s.max() > 5.5


@pytest.mark.parametrize("noise", [2, 25])
def test_sensor_noise_makes_no_track(noise):
    assert len(track_people(walkers.frames(lambda t: [], 3, noise=noise))) == 0


@pytest.mark.parametrize("lit", [WIDTH, WIDTH // 2, WIDTH // 4])
def test_a_lamp_makes_no_track(lit):
    frames = walkers.frames(lambda t: [], 3)
    for frame in frames[15:]:
        frame.gray[:, :lit] += 60
    assert len(track_people(frames)) == 0


def test_an_ignored_area_hides_who_walks_there():
    observer = PeopleObserver(ignore=[[(0, 0), (0.5, 0), (0.5, 1), (0, 1)]])
    steps = [observer.push(frame) for frame in walkers.frames(walkers.passing, 2)]
    assert len(steps[-1].tracks) == 1
    assert steps[-1].boxes[0, 0] > 0.5


@pytest.mark.parametrize("jump_s", [-100, 100])
def test_a_jump_in_time_ends_every_track(jump_s):
    observer, frames = PeopleObserver(), walkers.frames(walkers.passing, 2)
    before = [observer.push(frame) for frame in frames[:10]][-1]
    after = [observer.push(Frame(frame.gray, frame.time_s + jump_s)) for frame in frames[10:]][-1]
    assert before.tracks
    assert min(after.tracks) > max(before.tracks)


@pytest.mark.parametrize(("fps", "repeats"), [(10, 1), (25, 1), (30, 1), (6, 5)])
def test_speeds_do_not_depend_on_the_frame_rate(fps, repeats):
    pictures = [p for p in walkers.pictures(walkers.passing, 2, fps) for _ in range(repeats)]
    track_table = track_people(Frame(gray, index / fps / repeats) for index, gray in enumerate(pictures))
    late = dict(
        zip(PIXEL_MEASURES, np.median(track_table.measures[track_table.times_s > 1.2], axis=0), strict=True)
    )
    body_sizes_a_second = 50 / 92
    assert late["speed"] == pytest.approx(body_sizes_a_second, rel=0.2)
    assert late["limb_speed"] == pytest.approx(body_sizes_a_second, rel=0.3)
    assert late["closing_speed"] == pytest.approx(2 * body_sizes_a_second, rel=0.2)


def test_padded_rows_change_nothing():
    frames = walkers.frames(walkers.passing, 1)
    padded = [Frame(np.pad(f.gray, ((0, 0), (0, 64)))[:, :WIDTH], f.time_s) for f in frames]
    assert np.array_equal(track_people(padded).measures, track_people(frames).measures)


def test_no_measurement_looks_ahead():
    frames = walkers.frames(walkers.brawl, 4)
    whole, short = track_people(frames), track_people(frames[:33])
    for column in ("tracks", "times_s", "measures"):
        assert np.array_equal(getattr(whole, column)[whole.times_s <= 3.25], getattr(short, column))


@settings(max_examples=25)
@given(st.integers(1, 400), st.integers(1, 400), st.integers(0, 1000))
def test_any_clutter_gives_finite_measures_and_boxes_in_the_picture(height, width, seed):
    random, frames = np.random.default_rng(seed), []
    for index in range(8):
        gray = np.full((height, width), 100, np.uint8)
        for y, x, h, w in (random.random((12, 4)) * (height, width, height / 5, width / 5)).astype(int):
            gray[y : y + h, x : x + w] = random.integers(256)
        frames.append(Frame(gray, index / 10))
    track_table = track_people(frames)
    assert np.isfinite(track_table.measures).all()
    assert (track_table.boxes >= 0).all()
    assert (track_table.boxes[:, :2] + track_table.boxes[:, 2:] <= 1.0001).all()
    assert np.unique(track_table.times_s, return_counts=True)[1].max(initial=0) <= tracker.MAX_TRACKS
