"""A file's still stretches give only their key frames, and every other frame is as it would be."""

from itertools import pairwise

import numpy as np
import pytest

from fightcam.errors import VideoError
from fightcam.sources.file import read_video
from fightcam.sources.stillness import Stillness
from support.room import EVERYWHERE, picture
from support.video import write_video

FPS = 10
_KEYS = "keyint=10:min-keyint=10:scenecut=0:qp=16"
_X265 = f"{_KEYS}:log-level=none:pools=none:frame-threads=1"
RECORDINGS = {
    "plain.mp4": ("libx264", {"x264-params": f"{_KEYS}:bframes=0"}),
    "b-frames.mkv": ("libx264", {"x264-params": f"{_KEYS}:bframes=3:b-adapt=0"}),
    "open-groups.ts": ("libx264", {"x264-params": f"{_KEYS}:bframes=3:b-adapt=0:open-gop=1"}),
    "open-groups.mp4": ("libx265", {"x265-params": f"{_X265}:bframes=3:b-adapt=0"}),
    "raw.h264": ("libx264", {"x264-params": f"{_KEYS}:bframes=0"}),
    "old.avi": ("mpeg4", {"g": "10"}),
}


def record(path, pictures, **more):
    codec, options = RECORDINGS[path.name]
    return write_video(path, pictures, FPS, codec=codec, options={"preset": "ultrafast"} | options, **more)


def skipping(path, threads=1):
    return read_video(path, FPS, threads, Stillness(EVERYWHERE, 0).is_unchanged)


def numbers(frames):
    return [round(frame.time_s * FPS) for frame in frames]


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_walk_between_still_stretches_is_given_whole_on_any_number_of_threads(tmp_path, name):
    start = int(np.random.default_rng(list(name.encode())).integers(62, 82))
    walk = range(start, start + 25)
    path = record(
        tmp_path / name, (picture(one, 4 * (one - start) if one in walk else None) for one in range(195))
    )
    whole, frames = list(read_video(path, FPS)), list(skipping(path))
    seen = numbers(frames)
    assert not {45, 175} & set(seen) and {*walk, *range(190, 195)} <= set(seen)
    assert all(np.array_equal(frame.gray, whole[one].gray) for one, frame in zip(seen, frames, strict=True))
    steps = [later - first for first, later in pairwise(seen)]
    assert steps == [10 if frame.skipped else 1 for frame in frames[1:]]
    assert numbers(skipping(path, threads=4)) == seen


def test_something_that_passes_between_two_key_frames_is_given(tmp_path):
    scene = (picture(one, 9 * one - 500 if 62 <= one < 68 else None, noise=1) for one in range(90))
    seen = numbers(skipping(record(tmp_path / "plain.mp4", scene)))
    assert 55 not in seen and set(range(60, 70)) <= set(seen)


def test_a_picture_without_noise_is_skipped_and_stays_upright(tmp_path):
    frames = list(skipping(record(tmp_path / "plain.mp4", [picture(0)] * 62, rotation=90)))
    assert numbers(frames)[40:] == [40, 50, 60, 61] and {frame.gray.shape for frame in frames} == {(320, 240)}


def test_key_frames_far_apart_are_not_trusted(tmp_path):
    path = write_video(tmp_path / "a.mp4", map(picture, range(130)), FPS, options={"g": "30"})
    assert numbers(skipping(path)) == list(range(130))


def test_a_file_that_is_cut_off_in_a_still_stretch_says_so(tmp_path):
    path = record(tmp_path / "b-frames.mkv", map(picture, range(120)))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(VideoError, match="cut off"):
        list(skipping(path))
