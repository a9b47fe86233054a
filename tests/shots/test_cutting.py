import tracemalloc
from itertools import accumulate, chain, cycle, islice, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fightcam.frames import Frame
from fightcam.shots.pictures import inside_bars
from fightcam.shots.ranking import Shot, Span, find_shots, other_parts, violent_parts
from fightcam.shots.segments import MAX_SEGMENT_S, segments
from support.film import FPS, SHAPE, as_frames, backdrop, boxed, faded, shot

BLACK = np.zeros((*SHAPE, 3), np.uint8)


def first_frames(pictures):
    return [round(each.start_s * FPS) for each in find_shots(as_frames(pictures), lambda _: 0, 0.5)]


@pytest.mark.parametrize("lengths", [(40,), (20, 30, 25), (30, 1, 30), (1, 30), (30, 1), (1, 1), (30, 2, 30)])
@pytest.mark.parametrize("bars", [0, 30])
def test_cuts_land_on_their_frames(lengths, bars):
    pictures = [picture for seed, count in enumerate(lengths) for picture in shot(seed, count)]
    assert first_frames(boxed(pictures, bars)) == [0, *accumulate(lengths[:-1])]


def test_a_fast_pan_with_repeated_frames_is_one_shot():
    wide = np.hstack([backdrop(seed) for seed in range(4)])
    assert first_frames([wide[:, 16 * (index // 4) :][:, :160] for index in range(100)]) == [0]


def test_a_fade_through_black_parts_two_shots():
    down = np.clip(np.linspace(3, 0, 60), 0, 1)
    pictures = faded(shot(1, 60), down) + [BLACK] * 10 + faded(shot(2, 60), down[::-1])
    found = list(segments(as_frames(pictures)))
    assert [(each.starts_shot, each.blank) for each in found] == [(True, False), (True, True), (True, False)]
    assert (found[1].start_s * FPS, found[1].end_s * FPS) == pytest.approx((59, 71), abs=2)
    assert all(key.mean() > 60 for key in found[0].key_frames[:1] + found[2].key_frames[-1:])


def test_a_long_take_is_one_shot_with_its_violent_part_located():
    def score(segment):
        return 0.9 if segment.start_s <= 13 < segment.end_s else 0.1

    (only,) = find_shots(as_frames(shot(1, 30 * FPS)), score, 0.5)
    assert (only.start_s, only.end_s, only.score) == pytest.approx((0, 30, 0.9))
    ((start_s, end_s),) = only.violent_spans
    assert start_s <= 13 < end_s < start_s + 5


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from([1, 2, 9, 200]), st.integers(0, 3)), min_size=1, max_size=4))
def test_segments_hold_every_frame_once(edit):
    pictures = list(chain(*([BLACK if seed == 0 else backdrop(seed)] * count for count, seed in edit)))
    found = list(segments(as_frames(pictures)))
    assert [frame.time_s for each in found for frame in each.frames] == [
        i / FPS for i in range(len(pictures))
    ]
    assert all(before.end_s == after.start_s for before, after in pairwise(found))
    assert all(each.key_frames and each.end_s - each.start_s < MAX_SEGMENT_S + 0.1 for each in found)


def test_a_change_of_picture_size_starts_a_shot():
    assert first_frames(shot(1, 10) + [backdrop(1, (90, 160))] * 10) == [0, 10]


def test_a_jump_in_time_does_not_make_an_endless_segment():
    frames = [Frame(frame.gray, frame.time_s + 3600 * (frame.time_s > 1)) for frame in as_frames(shot(1, 60))]
    assert [len(each.frames) for each in segments(frames)] == [26, 34]


def test_memory_does_not_grow_with_the_length_of_a_take():
    def peak(seconds):
        tracemalloc.start()
        find_shots(as_frames(islice(cycle(loop), seconds * FPS)), lambda _: 0, 0.5)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    loop = shot(1, 251)
    assert peak(80) < 1.2 * peak(20)


@pytest.mark.parametrize(("rows", "columns"), [(20, 0), (0, 40), (20, 40)])
def test_bars_are_cropped_even_with_subtitles_in_one(rows, columns):
    pictures = boxed(shot(1, 5), rows, columns)
    if rows:
        pictures[2][-12:-6, 60:140] = 255
    (segment,) = segments(as_frames(pictures))
    assert segment.frames[0].gray.shape == pytest.approx(SHAPE, abs=2)
    assert segment.key_frames[0].min() >= 30


def test_a_night_sky_is_not_a_bar():
    gray = backdrop(1)[..., 0].copy()
    gray[:40] = 0
    assert gray[inside_bars([gray])].shape == SHAPE


@given(st.lists(st.tuples(st.sampled_from([0.04, 0.5, 3.0]), st.booleans()), min_size=1, max_size=8))
def test_violent_and_other_parts_tile_the_video(edit):
    edges = [0.0, *accumulate(length for length, _ in edit)]
    shots = [
        Shot(number, start, end, 1.0, [Span(start, end)] * violent)
        for number, ((start, end), (_, violent)) in enumerate(zip(pairwise(edges), edit, strict=True))
    ]
    parts = sorted(violent_parts(shots) + other_parts(shots))
    assert [0.0, *(part.end_s for part in parts)] == [*(part.start_s for part in parts), edges[-1]]
    for each in shots:
        assert not (each.violent and any(start <= each.start_s < end for start, end in other_parts(shots)))


def test_a_cut_between_two_dull_gray_scenes_is_found():
    def dull(seed):
        return [(100 + picture[..., :1] // 4).repeat(3, axis=2) for picture in shot(seed, 30)]

    first, second = dull(1), dull(2)
    assert np.abs(first[-1].astype(int) - second[0]).mean() < 15
    assert first_frames(first + second) == [0, 30]
