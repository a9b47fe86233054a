"""The whole job on real footage: train, then `fightcam run` from a wheel, on scenes the model never saw."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fightcam.motion.native import BACKENDS
from fightcam.training.dataset import load_clips
from support.command import fightcam, json_lines
from support.process import finished

TESTS = Path(__file__).parents[1]
FIGHT = "surveillance/fight/fi011.mp4"
LIVELY = "lively/normal/ucf101-basketball-g19-001.mp4"


@pytest.fixture(scope="module")
def model(data_dir, tmp_path_factory):
    """On less data than the shipped model, and without augmentation, to keep the test short."""
    held_out = [
        clip.scene for clip in load_clips(data_dir) if clip.path in (data_dir / FIGHT, data_dir / LIVELY)
    ]
    path = tmp_path_factory.mktemp("model") / "held-out.tflite"
    options = [
        "--set=surveillance",
        "--set=lively",
        "--set=calm",
        *(f"--exclude-scene={scene}" for scene in held_out),
    ]
    fightcam("train", data_dir, *options, "--augment=0", "--output", path)
    return path


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a process that imports fightcam from a wheel, outside the checkout."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    built = shutil.ignore_patterns("*.so", "*.egg-info", "__pycache__")
    for name in ("app", "models", "native"):
        shutil.copytree(TESTS.parent / name, source / name, ignore=built)
    for name in ("pyproject.toml", "setup.py", "MANIFEST.in", "README.md"):
        shutil.copy(TESTS.parent / name, source)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", source, source], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", site, *source.glob("*.whl")], check=True)
    env = {"PYTHONPATH": f"{site}:{TESTS}"}
    where = [sys.executable, "-c", "import fightcam.motion._native as native; print(native.__file__)"]
    assert subprocess.check_output(where, env=os.environ | env, cwd=source, text=True).startswith(str(site))
    return env


def test_release_0_1_0_raises_an_alarm_for_the_lively_clip(data_dir):
    (result,) = json_lines(
        fightcam("scan", data_dir / LIVELY, "--json", "--model", TESTS / "stored/v1/fight.tflite")
    )
    assert result["events"] and result["verifier"] == "off"


@pytest.mark.parametrize(("video", "alarms"), [(FIGHT, 1), (LIVELY, 0)])
def test_a_fight_raises_one_alarm_and_sport_none(
    tmp_path, data_dir, model, installed, broker, heard, board, video, alarms
):
    config = tmp_path / "fightcam.yaml"
    config.write_text(
        f"camera: {{source: {data_dir / video}}}\ndetection: {{model: {model}}}\n"
        f"storage: {{path: store}}\nmqtt: {{host: 127.0.0.1, port: {broker.port}}}\n"
        "gpio: {pin: 17, mode: hold}\n"
    )

    result = finished(board, "run", "--config", config, mode="real", env=installed, cwd=tmp_path)
    heard.catch_up()

    assert result.returncode == 0, result.stderr
    assert "the verifier is ready" in result.stderr
    assert BACKENDS[0] in ("avx2", "neon")  # the one that a run takes
    assert [event["event_type"] for event in heard.events()] == ["fight_start", "fight_end"] * alarms
    assert heard.texts("fight") == ["OFF", *["ON", "OFF"] * alarms]
    assert board.levels() == [0, *[1, 0] * alarms]
