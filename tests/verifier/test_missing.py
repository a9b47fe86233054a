"""A new machine that cannot reach the hub."""

from fightcam.service import doctor
from fightcam.sources.demo import BRAWL_END_S, BRAWL_START_S, FPS, demo_frames
from support.command import fightcam, json_lines
from support.video import write_video


def test_scan_decides_by_motion_and_each_result_says_so(no_network, tmp_path):
    pictures = (frame.gray for frame in demo_frames() if BRAWL_START_S < frame.time_s < BRAWL_END_S)
    video = write_video(tmp_path / "brawl.mp4", pictures, FPS)
    result = fightcam("scan", "--json", video, video)
    assert "cannot be reached" in result.stderr
    for line in json_lines(result):
        assert (line["verifier"], len(line["events"])) == ("missing", 1)
        assert "motion stage decides alone" in line["warning"]
    assert "the video network is missing" in fightcam("scan", video).stdout


def test_doctor_says_so_and_fetch_fails_in_words(no_network, tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "_TIMED_S", 1)
    (tmp_path / "f.yaml").write_text("camera: {source: none.mp4}\nstorage: {path: state}\n")
    finding = dict(doctor.examine(tmp_path / "f.yaml"))["verifier"]
    assert finding.verdict == "FAIL" and "fightcam fetch" in finding.mend
    assert "error: huggingface.co cannot be reached" in fightcam("fetch", status=1).stderr
