"""`calibrate` and `train`, on real footage, with the mistakes that owners make."""

import re
import shutil

from fightcam.detection.detector import load_fight_model
from support.command import fightcam, json_lines

FIGHTS = [f"surveillance/fight/fi{number:03}.mp4" for number in (6, 9, 11, 16, 19, 22, 23, 24)]


def caught(data_dir, *options):
    return sum(
        bool(line["events"])
        for line in json_lines(fightcam("scan", "--json", *options, *(data_dir / one for one in FIGHTS)))
    )


def test_an_unnoticed_fight_and_a_bad_file_do_not_spoil_a_calibration(data_dir, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    fight = data_dir / FIGHTS[1]
    arguments = "calibrate", tmp_path / "bad.mp4", fight, data_dir / "calm/normal/hall-monitor-01.mp4"
    (result,) = json_lines(fightcam(*arguments, "--json", status=1))
    assert result["threshold"] == result["present_threshold"] and "bad.mp4" in result["skipped"][0]
    assert [(one["file"], one["outlier"]) for one in result["found"]] == [(str(fight), True)]
    assert re.search(rf"{fight.name} at \d\.\d s.*may be a fight", fightcam(*arguments, status=1).stdout)


def test_adapting_to_a_zip_with_a_wrong_mark_costs_only_that_fight(data_dir, tmp_path):
    (tmp_path / "clips/normal").mkdir(parents=True)
    shutil.copy(data_dir / FIGHTS[1], tmp_path / "clips/normal")
    archive, model = (
        shutil.make_archive(tmp_path / "door-marked", "zip", tmp_path / "clips"),
        tmp_path / "m.tflite",
    )
    said = fightcam("train", archive, "--adapt", "-o", model).stdout
    assert "Alarms in your normal clips: 1 before, 0 after." in said
    before, after = map(int, re.search(r"Reference fights.* (\d+) before, (\d+) after", said).groups())
    assert after >= 0.98 * before > 0
    assert caught(data_dir, "--model", model) == caught(data_dir) - 1

    config = tmp_path / "f.yaml"
    config.write_text("detection: {ignore: [[[0, 0], [1, 0], [1, 0.97], [0, 0.97]]]}")
    assert "clips: 0 before" in fightcam("train", archive, "--adapt", "--config", config, "-o", model).stdout
    (tmp_path / "cut.zip").write_bytes((tmp_path / "door-marked.zip").read_bytes()[:-99])
    assert (
        "not a whole ZIP" in fightcam("train", tmp_path / "cut.zip", "--adapt", "-o", model, status=1).stderr
    )


def test_thirty_clips_do_not_give_a_threshold_that_floods(data_dir, tmp_path):
    for label in ("fight", "normal"):
        (tmp_path / label).mkdir()
        for clip in sorted((data_dir / "surveillance" / label).iterdir())[::6][:15]:
            shutil.copy(clip, tmp_path / label)
    model = tmp_path / "m.tflite"
    said = fightcam("train", tmp_path, "--augment=0", "--no-verifier", "-o", model).stdout
    arguments = "--augment=0", "--no-verifier", "--json", "--report", tmp_path / "report"
    (tested,) = json_lines(fightcam("evaluate", tmp_path, *arguments))[0].values()
    assert f"{tested['caught']['count']} of 15 fights caught, {tested['false_alarms']['count']} false" in said
    assert "cannot set a threshold" in said
    lines = json_lines(
        fightcam("scan", "--json", "--model", model, *sorted((data_dir / "calm/normal").iterdir())[::7])
    )
    assert sum(line["duration_s"] for line in lines) > 250 and sum(len(line["events"]) for line in lines) <= 2
    assert load_fight_model(model).has_array("reference_motion_evidence")
