import csv
import hashlib
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from importlib.metadata import version

import av
import cv2
import numpy as np
import pytest

from fightcam.sources.file import read_video
from support import command
from support.waiting import wait_for

MARKUP = "=<img src=x onerror=alert(1)>"


def scan(*arguments, **options):
    return command.fightcam("scan", "--verifier=off", *arguments, **options)


@pytest.fixture
def pile(brawl, tmp_path):
    (tmp_path / "pile/day").mkdir(parents=True)
    shutil.copy(brawl, tmp_path / "pile" / f"{MARKUP}.mp4")
    with_sound = [
        "-f",
        "lavfi",
        "-i",
        "sine=d=9:r=8000",
        "-af",
        "adelay=2s",
        "-c:v",
        "copy",
        "-c:a",
        "pcm_alaw",
        "-shortest",
    ]
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", brawl, *with_sound, tmp_path / "pile/day/b.mkv"], check=True
    )
    (tmp_path / "pile/bad.mp4").write_text("not a video")
    return tmp_path / "pile"


def test_a_report_has_every_file_works_offline_and_is_masked(pile, browser, tmp_path):
    config, report = tmp_path / "f.yaml", pile / "report"
    config.write_text("privacy: {masks: [[[0, 0], [0.2, 0], [0.2, 1], [0, 1]]]}")
    scan(pile, "--report", report, "--threshold", 0.9999, status=1)
    result = scan(pile, "--report", report, "--config", config, status=1)
    assert "Total: 3 files" in result.stdout and "2 fights in 2 files" in result.stdout

    media = sorted((report / "media").iterdir())
    pictures = [cv2.imread(str(path)) for path in media if path.suffix == ".jpg"]
    pictures += [frame.bgr() for path in media if path.suffix == ".mp4" for frame in read_video(path)]
    assert len(media) == 6 and all(one[:, : one.shape[1] // 6].max() < 24 < one.mean() for one in pictures)
    with browser.new_context(offline=True, viewport={"width": 375, "height": 740}) as context:
        page = context.new_page()
        page.goto((report.rename(tmp_path / "moved") / "index.html").as_uri())
        assert page.locator("article h3").all_inner_texts()[2:] == [str(pile / "bad.mp4")]
        assert MARKUP in page.inner_text("body") and page.locator("polyline").count() == 2
        page.locator("video").first.evaluate("video => { video.muted = true; return video.play() }")
        wait_for(lambda: page.locator("video").first.evaluate("video => video.currentTime > 0"))
        assert page.evaluate("document.documentElement.scrollWidth") <= 375

    (pile / "index.html").write_text("mine")
    assert "left alone" in scan(pile, "--report", pile, status=1).stderr


def test_a_high_score_is_a_near_miss_in_words_and_in_csv(pile, monkeypatch):
    monkeypatch.chdir(pile)
    assert "no fight, but 1 near miss" in scan(f"{MARKUP}.mp4", "--threshold", 0.9999).stdout
    rows = list(csv.DictReader(io.StringIO(scan(f"{MARKUP}.mp4", "bad.mp4", "--csv", status=1).stdout)))
    assert [(row["file"], row["kind"]) for row in rows] == [
        (f"'{MARKUP}.mp4", "file"),
        (f"'{MARKUP}.mp4", "fight"),
        ("bad.mp4", "error"),
    ]


def test_annotating_a_folder_keeps_its_sound_in_step(pile, tmp_path):
    scan(pile, "--annotate", tmp_path / "out", status=1)
    assert sorted(path.name for path in (tmp_path / "out").rglob("*.*")) == [f"{MARKUP}.mp4", "b.mkv.mp4"]
    with av.open(str(tmp_path / "out/day/b.mkv.mp4")) as video:
        loudness = {frame.time: np.abs(frame.to_ndarray()).max() for frame in video.decode(audio=0)}
    assert min(time_s for time_s, peak in loudness.items() if peak > 0.02) == pytest.approx(2, abs=0.1)
    assert max(loudness) == pytest.approx(list(read_video(pile / "day/b.mkv"))[-1].time_s, abs=0.3)


def test_an_interrupted_scan_goes_on_but_reads_a_changed_file_again(brawl, tmp_path):
    for index in range(8):
        shutil.copy(brawl, tmp_path / f"{index}.mp4")
    arguments = [sys.executable, "-m", "fightcam", "scan", "--verifier=off", tmp_path, "--json", "--jobs=1"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        done = [json.loads(process.stdout.readline()) for _ in range(2)]
        process.send_signal(signal.SIGKILL)
    first, status = tmp_path / "0.mp4", (tmp_path / "0.mp4").stat()
    with first.open("r+b") as file:  # unnoticeably, so that only a remembered result can be right
        file.write(bytes(status.st_size))
    os.utime(first, ns=(status.st_atime_ns, status.st_mtime_ns))
    (tmp_path / "1.mp4").write_text("changed")
    lines = command.json_lines(scan(tmp_path, "--json", status=1))
    assert (
        lines[0] == done[0] and "error" in lines[1] and [len(line["events"]) for line in lines[2:]] == [1] * 6
    )
    assert "error" in command.json_lines(scan(tmp_path, "--json", status=1))[0]


def test_a_resumed_scan_reuses_no_picture_that_another_run_wrote(brawl, tmp_path):
    (tmp_path / "in").mkdir()
    for index in range(3):
        shutil.copy(brawl, tmp_path / f"in/{index}.mp4")
    (tmp_path / "masked.yaml").write_text("privacy: {masks: [[[0, 0], [1, 0], [1, 1], [0, 1]]]}")
    plain = [tmp_path / "in", "--json", "--jobs=1", "--report", tmp_path / "report"]
    masked = [*plain, "--config", tmp_path / "masked.yaml"]
    arguments = [sys.executable, "-m", "fightcam", "scan", "--verifier=off", *masked]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
    scan(*plain)
    scan(*masked)
    pictures = list((tmp_path / "report/media").glob("*.jpg"))
    assert len(pictures) >= 6 and all(cv2.imread(str(path)).max() < 8 for path in pictures)
    assert not list(tmp_path.rglob("*.tmp"))


def test_a_folder_is_read_whatever_its_names_and_the_report_says_where_each_file_is_from(brawl, tmp_path):
    (pile := tmp_path / "pile").mkdir()
    shutil.copy(brawl, pile / "ch01_20270305224107.bvr")
    tagged = ["-c", "copy", "-t", "1", "-metadata", "creation_time=2027-03-06T01:02:03Z", "-f", "mov"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", brawl, *tagged, pile / f"{'é' * 125}x.irf"], check=True)
    (pile / "locked.g64").write_bytes(b"not a video" * 99)
    os.mkfifo(pile / "pipe.mp4")
    result = scan(pile, "--json", "--report", tmp_path / "report", "--annotate", tmp_path / "drawn")
    named, dated = command.json_lines(result)
    assert (named["time"], dated["time"]) == ("2027-03-05T22:41:07", "2027-03-06T01:02:03+00:00")
    assert named["sha256"] == hashlib.sha256(brawl.read_bytes()).hexdigest() and named["version"] == version(
        "fightcam"
    )
    assert len(list((tmp_path / "drawn").glob("*.mp4"))) == 2
    page, skipped = (
        (tmp_path / "report/index.html").read_text(),
        "2 skipped, as no video could be read from them: 1 .g64, 1 .mp4",
    )
    fight = f"(2027-03-05 22:41:{7 + int(named['events'][0]['start_s']):02})"
    assert (
        all(text in page for text in (named["sha256"], named["version"], skipped, fight))
        and skipped in result.stderr
    )
    assert "is a pipe" in scan(pile / "pipe.mp4", status=1).stderr
