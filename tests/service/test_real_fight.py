"""The whole job on real footage: train, then `fightcam run` from a wheel, on scenes the model never saw."""

import os
import shutil
import subprocess
import sys
from itertools import chain, repeat
from pathlib import Path

import cv2
import pytest

from fightcam.motion.native import BACKENDS
from fightcam.sources.file import read_video
from fightcam.training.dataset import load_clips
from support.command import fightcam, json_lines
from support.process import fightcam as started
from support.process import finished
from support.rtsp import RtspCamera
from support.waiting import wait_for

TESTS = Path(__file__).parents[1]
FIGHT = "surveillance/fight/fi011.mp4"
SHOP = "shops/normal/shops-03.mp4"
LIVELY = "lively/normal/ucf101-basketball-g19-001.mp4"


@pytest.fixture(scope="module")
def model(data_dir, tmp_path_factory):
    """From some seventy clips and without augmentation, to keep the test short. It measures nothing."""
    clips, folder = load_clips(data_dir), tmp_path_factory.mktemp("model")
    held_out = [clip.scene for clip in clips if clip.path in (data_dir / FIGHT, data_dir / LIVELY)]
    rows = ["file,label,scene"]
    for name, label, count in (
        ("surveillance", "fight", 30),
        ("surveillance", "normal", 30),
        ("lively", "normal", 16),
    ):
        scenes = {clip.scene: clip for clip in clips if clip.set == name and clip.path.parent.name == label}
        others = [clip for scene, clip in scenes.items() if scene not in held_out]
        rows += [f"{clip.path},{label},{clip.scene}" for clip in others[:count]]
    (folder / "clips.csv").write_text("\n".join(rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LOKY_MAX_CPU_COUNT", raising=False)  # on all cores, as users train
        fightcam("train", folder, "--augment=0", "--output", path := folder / "held-out.tflite")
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


def streamed(video, size):
    """At the camera's 20 frames a second."""
    pictures = []
    for frame in read_video(video):
        pictures += [cv2.resize(frame.bgr(), size)] * (int(20 * frame.time_s) + 1 - len(pictures))
        if frame.time_s > 15:
            break
    return pictures


@pytest.mark.parametrize(("video", "alarms"), [(FIGHT, 1), (SHOP, 0)])
def test_a_stream_that_is_cut_during_the_deciding_look_raises_a_fight_and_no_crowd(
    tmp_path, data_dir, installed, broker, heard, board, video, alarms
):
    """With the shipped model. No look is answered until the camera has been reported as gone."""
    pictures, go_on = streamed(data_dir / video, (480, 360)), tmp_path / "go-on"
    coming = chain(repeat(pictures[0], 60), pictures)

    def draw(*_):
        picture = next(coming, None)
        camera.closing = picture is None
        return pictures[-1] if picture is None else picture

    if not alarms:
        go_on.touch()
    config, env = tmp_path / "fightcam.yaml", installed | {"LOOKS_WAIT_FOR": str(go_on)}
    with RtspCamera(draw, size=(480, 360)) as camera:
        config.write_text(
            f"camera: {{source: 'rtsp://{camera.address}'}}\nstorage: {{path: store}}\n"
            f"mqtt: {{host: 127.0.0.1, port: {broker.port}}}\nevidence: {{enabled: true, min_free_mb: 0}}\n"
        )
        with started(board, "run", "--config", config, mode="held", env=env, cwd=tmp_path) as process:
            wait_for(lambda: camera.closing and any('"camera"' in text for text in heard.texts("health")), 60)
            assert heard.events() == []
            go_on.touch()
            wait_for(lambda: len(heard.events()) == 2 * alarms)
            process.terminate()
            assert process.wait() == 0
    heard.catch_up()
    assert [event["event_type"] for event in heard.events()] == ["fight_start", "fight_end"] * alarms
    assert '"verifier": "full"' in heard.texts("health")[-1]
    assert [len(list(tmp_path.glob(f"store/media/*.{kind}"))) for kind in ("jpg", "mp4")] == [alarms] * 2
