"""A new machine that cannot reach the hub, and one that is short of memory."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fightcam.cli.app import main
from fightcam.detection.verifier import pool
from fightcam.service import doctor
from fightcam.sources.demo import BRAWL_END_S, BRAWL_START_S, FPS, demo_frames
from support.command import fightcam, json_lines
from support.verifier import TOY, FakeNetwork, brawl_pictures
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
    monkeypatch.setattr("fightcam.service.capacity._TIMED_S", 1)
    (tmp_path / "f.yaml").write_text("camera: {source: none.mp4}\nstorage: {path: state}\n")
    finding = dict(doctor.examine(tmp_path / "f.yaml"))["verifier"]
    assert finding.verdict == "FAIL" and "fightcam fetch" in finding.remedy
    assert "error: huggingface.co cannot be reached" in fightcam("fetch", status=1).stderr


def test_scan_says_in_words_that_memory_is_short(monkeypatch, tmp_path):
    def refuse(**_):
        raise RuntimeError("failed to create XNNPACK runtime")

    video = write_video(tmp_path / "brawl.mp4", brawl_pictures(), 10)
    monkeypatch.setattr("fightcam.detection.verifier.xclip.network.Interpreter", refuse)
    monkeypatch.setattr("sys.argv", ["fightcam", "scan", str(video)])
    with pytest.raises(SystemExit, match="error: there is not enough memory"):
        main()


def test_files_share_a_network_when_no_second_one_fits(monkeypatch):
    network, refused = FakeNetwork(1), threading.Event()

    def load(embedder, _):
        if network.loaded:
            refused.set()
            raise MemoryError
        return network.load(embedder)

    monkeypatch.setattr(type(TOY), "load", load)
    monkeypatch.setattr(pool, "_MEMORY_FOR_EACH", 1 << 28)
    network.may_answer.clear()
    with ThreadPoolExecutor(2) as threads:
        embeddings = threads.map(pool.NetworkPool(TOY).embed, [None, None])
        was_refused = refused.wait(40)
        network.may_answer.set()
        assert was_refused and len(list(embeddings)) == network.looks == 2
