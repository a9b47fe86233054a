import re

import numpy as np
import pytest

from fightcam.sources.demo import BRAWL_END_S, BRAWL_START_S, FPS, demo_frames
from fightcam.sources.file import read_video
from support import command
from support.command import json_lines
from support.footage import patch_pictures
from support.video import write_video


def fightcam(*arguments, **options):
    """The figures here are drawn. tests/verifier has real people."""
    return command.fightcam(*arguments, "--verifier=off", **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    frames = [frame for frame in demo_frames() if frame.time_s < BRAWL_END_S]
    write_video(folder / "a brawl.mp4", (frame.gray for frame in frames), FPS)
    (folder / "b.mp4").write_text("not a video")
    write_video(folder / "c.mp4", (frame.gray for frame in frames if frame.time_s < BRAWL_START_S - 1), FPS)
    return folder


def test_a_bad_file_is_reported_and_the_rest_are_scanned(folder):
    result = fightcam("scan", folder, "--json", status=1)
    brawl, bad, calm = json_lines(result)
    (event,) = brawl["events"]
    assert (
        BRAWL_START_S
        < event["start_s"]
        <= event["alert_s"]
        < event["end_s"]
        <= brawl["duration_s"]
        == BRAWL_END_S
    )
    assert event["score"] == brawl["score"] > calm["score"]
    assert len(event["box"]) == 4
    assert calm["events"] == []
    assert bad.keys() == {"file", "error"}
    assert re.findall("(?m)^(?!INFO).+", result.stderr)[:-1] == [f"error: {bad['error']}"]
    assert result.stderr.splitlines()[-1].startswith("Total: 3 files")
    assert bad["error"].startswith(f"{folder / 'b.mp4'}: ")


def test_a_file_scores_the_same_alone_and_after_others(folder):
    first, _, again = json_lines(
        fightcam("scan", "--json", "--jobs=1", *(folder / n for n in ("c.mp4", "a brawl.mp4", "c.mp4")))
    )
    assert first == again


def test_the_config_gives_zones_and_rules(folder, tmp_path):
    config = tmp_path / "f.yaml"
    config.write_text(
        "detection:\n  min_duration_s: 2\n  zones:\n    yard: [[0, 0], [1, 0], [1, 1], [0, 1]]\n"
    )
    (event,) = json_lines(fightcam("scan", folder / "a brawl.mp4", "--json", "--config", config))[0]["events"]
    assert event["zone"] == "yard"
    assert event["alert_s"] - event["start_s"] == pytest.approx(2, abs=0.11)


def test_annotate_writes_every_frame_and_never_over_its_input(folder, tmp_path):
    video = folder / "a brawl.mp4"
    assert "1 fight" in fightcam("scan", video, "--annotate", tmp_path / "out.mp4").stdout
    assert sum(1 for _ in read_video(tmp_path / "out.mp4")) == BRAWL_END_S * FPS
    out = tmp_path / "out.mp4"
    assert "overwrite" in fightcam("scan", out, "--annotate", out, status=2).stderr


def test_zones_and_masks_lie_on_the_turned_picture_and_nothing_shows_through(folder, tmp_path):
    sideways = (np.rot90(frame.gray).copy() for frame in read_video(folder / "a brawl.mp4"))
    video, config = write_video(tmp_path / "sideways.mp4", sideways, FPS), tmp_path / "f.yaml"
    config.write_text("camera: {rotation: 90}\nprivacy: {masks: [[[0, 0.3], [1, 0.3], [1, 1], [0, 1]]]}\n")
    assert "1 fight" in fightcam("scan", video, "--config", config, "--annotate", tmp_path / "out.mp4").stdout
    for frame in read_video(tmp_path / "out.mp4"):
        height, width = frame.gray.shape
        assert width > height and frame.bgr()[round(0.35 * height) :].max() < 16
    (result,) = json_lines(fightcam("calibrate", video, "--config", config, "--json"))
    assert result["present_alarms"] == 1


def test_a_slow_video_is_called_slow(tmp_path):
    result = fightcam("scan", write_video(tmp_path / "a.mp4", patch_pictures(0, False), 3), "--json")
    assert "only 3.0 new pictures a second" in result.stderr
    assert json_lines(result)[0]["warning"] in result.stderr


def test_an_empty_folder_is_an_error(tmp_path):
    assert "no video files" in fightcam("scan", tmp_path, status=1).stderr


def test_calibrate_keeps_the_threshold_below_a_fight_and_says_when_it_has_seen_too_little(folder):
    (result,) = json_lines(fightcam("calibrate", folder / "a brawl.mp4", "--json"))
    assert result["too_short"] and result["needed_hours"] == 48
    assert (result["present_alarms"], result["alarms"]) == (1, 1)
    assert result["threshold"] == result["present_threshold"]


def test_calibrate_watches_a_live_source_and_never_lowers_on_short_footage(folder, tmp_path):
    config = tmp_path / "f.yaml"
    config.write_text(f"camera:\n  source: {folder / 'c.mp4'}\ndetection:\n  threshold: 0.95\n")
    output = fightcam("calibrate", "--config", config, "--minutes", 0.03).stdout
    assert "too short to tell" in output
    assert output.endswith("detection:\n  threshold: 0.95\n")


def test_a_still_scene_whose_pictures_repeat_is_not_called_slow(tmp_path):
    rng, wall = np.random.default_rng(0), next(patch_pictures(0, False))
    noisy = (np.clip(wall + rng.normal(0, 1, wall.shape), 0, 255).astype(np.uint8) for _ in range(30))
    video = write_video(
        tmp_path / "a.mp4", (one for picture in noisy for one in [picture] * 5), 20, options={"qp": "0"}
    )
    assert "warning" not in json_lines(fightcam("scan", video, "--json"))[0]
