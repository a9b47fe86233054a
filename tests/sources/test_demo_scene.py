import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np

from fightcam.detection.detector import Detector, load_fight_model
from fightcam.detection.episodes import EpisodeRules, find_episodes
from fightcam.sources.demo import BRAWL_END_S, BRAWL_START_S, DURATION_S, demo_frames

DEMO = [sys.executable, Path(__file__).parents[2] / "scripts/demo.py"]


def test_a_seed_gives_the_same_pictures():
    first, again, other = ([frame.gray for frame in islice(demo_frames(seed), 3)] for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_drawing_on_a_picture_leaves_the_frame_alone():
    frame = next(demo_frames())
    frame.bgr()[:] = 0
    assert frame.bgr().any()


def test_the_shipped_model_raises_the_brawl_and_nothing_else():
    """This keeps the demo working. It says nothing about accuracy on real footage."""
    model = load_fight_model()
    rules = EpisodeRules(model.threshold)
    (fight,) = find_episodes(Detector(model).assess(demo_frames()), rules)
    assert BRAWL_START_S < fight.alert_s < BRAWL_START_S + 3
    assert BRAWL_END_S - 1 < fight.end_s < DURATION_S - rules.release_s


def test_the_demo_prints_one_fight_and_how_to_open_the_page():
    done = subprocess.run(DEMO, capture_output=True, text=True, timeout=300, check=True)
    assert re.findall(r"(fight_\w+) .*\(simulated\)", done.stdout) == ["fight_start", "fight_end"]
    assert re.search(r"http://127\.0\.0\.1:\d+/\s+Password +\w{12}", done.stderr)


def test_the_demo_fails_on_a_file_that_is_no_video(tmp_path):
    (video := tmp_path / "my film's #1.mp4").write_text("not a video")
    done = subprocess.run([*DEMO, "--video", video], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"error: {video}: not a video" in done.stderr
