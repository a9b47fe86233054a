import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys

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
