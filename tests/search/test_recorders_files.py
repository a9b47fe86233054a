"""What recorders write gives the same fights as a plain file."""

import re
import struct
import subprocess
from contextlib import closing

import numpy as np
import pytest

import fightcam
from fightcam.config.sections.camera import CameraConfig
from fightcam.sources.demo import FPS
from fightcam.sources.file import read_video
from fightcam.sources.live import open_source
from support.rtsp import RtspCamera
from support.video import write_video

QUICK = ("-preset", "veryfast", "-crf", "18")


def ffmpeg(*arguments):
    return subprocess.check_output(["ffmpeg", "-v", "error", *map(str, arguments)])


def scan(path, **options):
    return fightcam.scan(path, verifier="off", **options)


def assert_same_fight(result, plain):
    assert (result.error, result.warning, len(result.events)) == (None, None, 1)
    assert result.duration_s == pytest.approx(plain.duration_s, abs=0.11)
    assert result.events[0].start_s == pytest.approx(plain.events[0].start_s, abs=0.6)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("tagged.mp4", ("-vf", "scale=320:480,setsar=2")),
        ("tagged.mkv", ("-vf", "scale=640:240,setsar=1/2")),
        ("untagged.mp4", ("-vf", "scale=704:288,setsar=0")),
        ("b-frames.avi", ("-c:v", "libx264", "-bf", "3")),
    ],
)
def test_squeezed_pixels_and_b_frames_change_nothing(brawl, tmp_path, name, options):
    ffmpeg("-i", brawl, *options, *QUICK, tmp_path / name)
    frames = list(read_video(tmp_path / name))
    height, width = frames[0].gray.shape
    assert frames[0].bgr().shape[:2] == (height, width) and width / height == pytest.approx(4 / 3, abs=0.12)
    np.testing.assert_allclose(np.diff([frame.time_s for frame in frames]), 1 / FPS, atol=2e-3)
    assert_same_fight(scan(tmp_path / name), scan(brawl))


def test_a_streams_pixels_are_made_square_too(brawl):
    raw = ffmpeg(
        "-i",
        brawl,
        "-vf",
        "scale=160:240,setsar=2",
        "-tune",
        "zerolatency",
        "-x264-params",
        "aud=1:keyint=5",
        "-f",
        "h264",
        "-",
    )
    packets = iter(re.split(b"(?=\0\0\0\1\x09)", raw)[1:] * 20)
    with (
        RtspCamera(None, packets=lambda: next(packets)) as server,
        closing(open_source(CameraConfig(source=f"rtsp://{server.address}")).frames()) as frames,
    ):
        assert next(frames).gray.shape == (240, 320)


@pytest.mark.parametrize("tail", [b"HXFI" + struct.pack("<I", 200_000) + bytes(200_008), b"junk" * 100])
def test_an_sd_cards_index_is_no_fault_and_late_damage_loses_no_fight(brawl, tmp_path, tail):
    raw = ffmpeg("-i", brawl, *QUICK, "-tune", "zerolatency", "-x264-params", "aud=1", "-f", "h264", "-")
    content = b"HXVS" + struct.pack("<3I", 640, 480, 0)
    for index, picture in enumerate(raw.split(b"\0\0\0\1\x09")[1:]):
        for unit in (one for one in re.split(b"\0?\0\0\1", picture)[1:] if one[0] & 31 != 6):
            header = struct.pack(
                "<3I", len(unit) + 4, round(1000 * index / FPS), 2 if unit[0] & 31 == 1 else 1
            )
            content += b"HXVF" + header + b"\0\0\0\1" + unit
    (tmp_path / "a.264").write_bytes(content + tail)
    result = scan(tmp_path / "a.264")
    assert len(result.events) == 1 and (result.error is None) == tail.startswith(b"HXFI")


def test_the_same_fight_an_hour_later_is_a_second_fight(brawl, tmp_path):
    frames = [frame for frame in read_video(brawl) if frame.time_s < 5.5]
    times_s = [frame.time_s + hour for hour in (0, 3600) for frame in frames]
    result = scan(write_video(tmp_path / "a.mkv", [frame.gray for frame in frames] * 2, times_s=times_s))
    first, second = result.events
    assert result.warning is None and first.end_s < 6
    assert second.alert_s == pytest.approx(first.alert_s + 3600, abs=0.25)


def test_a_file_without_a_rate_says_so_and_takes_one(brawl, tmp_path):
    ffmpeg("-i", brawl, "-vf", "fps=10", "-q", 3, "-f", "mjpeg", tmp_path / "a.mjpeg")
    raw = ffmpeg("-i", brawl, "-vf", "fps=10", *QUICK, "-profile:v", "baseline", "-f", "h264", "-")
    (tmp_path / "timed.h264").write_bytes(raw)
    (tmp_path / "a.h264").write_bytes(re.sub(b"(?s)(?<=\0\0\1\x67).*?(?=\0\0\0\1)", without_timing, raw))
    for name in ("a.mjpeg", "a.h264"):
        assert "--fps" in scan(tmp_path / name).warning
        assert_same_fight(scan(tmp_path / name, fps=10), scan(brawl))
    assert scan(tmp_path / "timed.h264", fps=30) == scan(tmp_path / "timed.h264")


def without_timing(sps):
    """A baseline sequence parameter set (H.264, 7.3.2.1.1), ended before its video usability information."""
    fields = re.compile(r"(0*)1")
    bits, position = f"{int.from_bytes(sps[0]):0{8 * len(sps[0])}b}", 24
    for field in ("ue", "ue", "ue", "ue", 1, "ue", "ue", 3):
        position += 2 * len(fields.match(bits, position)[1]) + 1 if field == "ue" else field
    kept = f"{bits[:position]}01".ljust((position + 9) // 8 * 8, "0")
    return int(kept, 2).to_bytes(len(kept) // 8)
