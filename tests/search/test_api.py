import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fightcam
from fightcam.sources.file import read_video
from support import command


def test_importing_loads_no_library():
    script = "import fightcam, sys; print(sorted({'numpy', 'cv2', 'av', 'pydantic'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"[]\n"


def test_the_call_gives_what_the_command_prints(brawl):
    result = fightcam.scan(str(brawl), verifier="off")
    (line,) = command.json_lines(command.fightcam("scan", brawl, "--json", "--verifier=off"))
    assert json.loads(json.dumps(result.as_json())) == line and line["events"][0]["score"] == result.score
    for bad in (
        {"path": brawl.with_name("gone.mp4")},
        {"path": brawl, "threshold": 2},
        {"path": brawl.parent},
    ):
        with pytest.raises(fightcam.FightcamError):
            fightcam.scan(**bad)


def test_a_callers_own_frames_give_the_same_fight_even_from_one_buffer(brawl):
    detector, buffer = fightcam.FightDetector(verifier="off"), np.zeros((480, 640), np.uint8)
    (expected,) = fightcam.scan(brawl, verifier="off").events
    for origin_s in (1.8e9, 0):
        events = []
        for frame in read_video(brawl):
            buffer[:] = frame.gray
            events += detector.push(buffer, origin_s + frame.time_s).events
        start, end = events + detector.finish().events
        assert start.end_s is None and end.end_s - origin_s == pytest.approx(expected.end_s, abs=0.11)
        assert start.alert_s - origin_s == pytest.approx(expected.alert_s, abs=0.11)
    detector.push(buffer, 5)
    for picture, time_s in (
        (buffer, 5),
        (buffer / 255, 6),
        (np.zeros((99, 99, 4), np.uint8), 6),
        (buffer, np.nan),
    ):
        with pytest.raises(ValueError, match="must"):
            detector.push(picture, time_s)


def test_the_documented_examples_find_a_real_fight(data_dir, tmp_path):
    (tmp_path / "yard.mp4").symlink_to(data_dir / "surveillance/fight/fi009.mp4")
    examples = re.findall(
        r"(?s)```python\n(.*?)```", (Path(__file__).parents[2] / "docs/scan.md").read_text()
    )
    assert len(examples) == 2
    for example in examples:
        assert b"fight at" in subprocess.check_output([sys.executable, "-c", example], cwd=tmp_path)
