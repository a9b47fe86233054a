"""The whole job on real footage: train, then `fightcam run` on scenes that the model has never seen."""

import subprocess
import sys

import cv2
import pytest

from fightcam.motion.native import BACKENDS
from fightcam.sources.file import read_video
from fightcam.training.dataset import load_clips
from support.process import finished
from support.video import write_video

FIGHT_SCENE = "source-30"  # of the surveillance scenes, the one with the most fights
CALM_SCENE = "umn-hall"  # a crowd that mills about, then runs
FPS = 30


@pytest.fixture(scope="module")
def model(data_dir, tmp_path_factory):
    """On less data than the shipped model, and without augmentation, to keep the test short."""
    path = tmp_path_factory.mktemp("model") / "held-out.tflite"
    options = f"--set surveillance --set calm --exclude-scene {FIGHT_SCENE} --exclude-scene {CALM_SCENE}"
    command = ["train", data_dir / "clips.csv", *options.split(), "--augment", "0", "--output", path]
    subprocess.run([sys.executable, "-m", "fightcam", *command], check=True)
    return path


def joined(path, clips):
    """One after another, each for at most four seconds, at one size and their own frame times."""
    pictures, times_s = [], []
    for clip in clips:
        start_s = times_s[-1] + 1 / FPS if times_s else 0
        for frame in read_video(clip.path):
            if frame.time_s >= 4:
                break
            pictures.append(cv2.resize(frame.gray, (480, 320), interpolation=cv2.INTER_AREA))
            times_s.append(start_s + frame.time_s)
    return write_video(path, pictures, FPS, times_s=times_s)


@pytest.mark.parametrize("has_fight", [True, False])
def test_a_fight_raises_the_alarm_and_calm_does_not(
    tmp_path, data_dir, model, broker, heard, board, has_fight
):
    """Every fight clip of the scene, or every calm one, between clips of the crowd."""
    clips = load_clips(data_dir / "clips.csv", ("surveillance", "calm"))
    crowd = [clip for clip in clips if clip.scene == CALM_SCENE]
    middle = [clip for clip in clips if clip.scene == FIGHT_SCENE and clip.is_fight == has_fight]
    video = joined(tmp_path / "joined.mp4", [crowd[0], *middle, *crowd[1:3]])
    config = tmp_path / "fightcam.yaml"
    config.write_text(
        f"camera: {{source: {video}}}\ndetection: {{model: {model}}}\nstorage: {{path: store}}\n"
        f"mqtt: {{host: 127.0.0.1, port: {broker.port}}}\ngpio: {{pin: 17, mode: hold}}\n"
    )

    result = finished(board, "run", "--config", config, mode="real", timeout_s=600)
    heard.catch_up()

    assert result.returncode == 0, result.stderr
    assert BACKENDS[0] in ("avx2", "neon")  # the one that a run takes
    events = [(event["event_type"], event["reason"]) for event in heard.events()]
    alarms = len(events) // 2
    assert bool(alarms) == has_fight
    assert events == [("fight_start", None), ("fight_end", "over")] * alarms
    assert heard.texts("fight") == ["OFF", *["ON", "OFF"] * alarms]
    assert board.levels() == [0, *[1, 0] * alarms]
