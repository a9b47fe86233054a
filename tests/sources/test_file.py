import subprocess

import numpy as np
import pytest

from fightcam.errors import VideoError
from fightcam.sources.file import read_video
from fightcam.sources.folders import find_videos
from support.footage import patch_pictures
from support.video import write_video

PICTURES = list(patch_pictures(0, erratic=True, count=60))


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mkv", "libx264"),
        ("a.ts", "libx264"),
        ("a.h264", "libx264"),
        ("a.avi", "mjpeg"),
        ("cam:1 [x].mov", "mpeg4"),
    ],
)
def test_containers_give_every_frame_from_time_zero(tmp_path, name, codec):
    frames = list(read_video(write_video(tmp_path / name, PICTURES, 20, codec=codec)))
    np.testing.assert_allclose([frame.time_s for frame in frames], np.arange(60) / 20, atol=2e-3)
    assert np.corrcoef(frames[30].gray.ravel(), PICTURES[30].ravel())[0, 1] > 0.98


def test_a_variable_rate_keeps_its_times(tmp_path):
    times_s = np.cumsum(np.random.default_rng(0).choice([0.02, 0.04, 0.3], 60))
    frames = read_video(write_video(tmp_path / "a.mp4", PICTURES, times_s=times_s))
    np.testing.assert_allclose([frame.time_s for frame in frames], times_s - times_s[0], atol=2e-3)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_rotation_tag_is_applied_as_ffmpeg_applies_it(tmp_path, degrees):
    tagged = write_video(tmp_path / "tagged.mp4", PICTURES[:4], rotation=degrees)
    ffmpeg("-i", tagged, "-crf", 10, tmp_path / "upright.mp4")
    ours, theirs = next(read_video(tagged)), next(read_video(tmp_path / "upright.mp4"))
    assert np.corrcoef(ours.gray.ravel(), np.rot90(PICTURES[0], degrees // 90).ravel())[0, 1] > 0.98
    assert np.abs(ours.gray.astype(int) - theirs.gray).mean() < 3
    assert np.abs(ours.bgr().astype(int) - theirs.bgr()).mean() < 3


def test_sound_that_outlasts_the_picture_is_not_a_cut(tmp_path):
    video = write_video(tmp_path / "a.mp4", PICTURES)
    ffmpeg(
        "-i",
        video,
        "-f",
        "lavfi",
        "-i",
        "sine=d=6",
        "-pix_fmt",
        "yuv420p10le",
        "-c:a",
        "aac",
        tmp_path / "b.mkv",
    )
    assert len(list(read_video(tmp_path / "b.mkv"))) == 60


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {}),
        ("a.mp4", "libx264", {"movflags": "faststart"}),
        ("a.mkv", "libx264", {}),
        ("a.avi", "mjpeg", {}),
    ],
)
def test_a_cut_off_file_is_named(tmp_path, name, codec, options):
    path = write_video(tmp_path / name, PICTURES, 10, codec=codec, container_options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(VideoError, match=f"{name}: .*cut off"):
        list(read_video(path))


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.mp4", b"", "empty"),
        ("a.mp4", b"not a video\n" * 500, "not a video"),
        ("a.txt", b"not a video\n" * 500, "video"),
        ("a.pgm", b"P5 2 2 255 abcd", "single picture"),
        ("a.mp4", None, "No such file"),
    ],
)
def test_what_is_not_a_video_is_named(tmp_path, name, content, reason):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(VideoError, match=f"{name}: .*{reason}"):
        list(read_video(tmp_path / name))


def test_folders_are_searched_at_any_depth_without_hidden_files(tmp_path):
    (tmp_path / "day.mp4").mkdir()
    for name in ("b.MP4", "._b.MP4", "notes.txt", "day.mp4/a.avi"):
        (tmp_path / name).touch()
    assert find_videos(tmp_path) == [tmp_path / "b.MP4", tmp_path / "day.mp4/a.avi"]


@pytest.mark.parametrize("suffix", ["h264", "mjpeg"])
def test_a_huge_frame_in_mid_file_is_refused(tmp_path, suffix):
    parts = []
    for size in ("64x64", "8400x4400"):
        command = f"ffmpeg -v error -f lavfi -i color=s={size} -frames:v 3 -preset ultrafast -f {suffix} -"
        parts.append(subprocess.check_output(command.split()))
    (tmp_path / f"a.{suffix}").write_bytes(parts[0] * 100 + parts[1])
    with pytest.raises(VideoError, match="over the limit"):
        list(read_video(tmp_path / f"a.{suffix}"))
