"""No output option replaces a file that fightcam did not write."""

import shutil

import pytest
from click.testing import CliRunner

from fightcam.cli.app import cli
from fightcam.detection.model import shipped_model_path
from fightcam.overwriting import may_replace
from support.footage import patch_pictures, write_clips
from support.video import write_video

WRITERS = [
    ("scan in.mp4 --verifier off --annotate", "out.mp4"),
    ("phases in.mp4 --annotate", "out.mp4"),
    *[("phases in.mp4 --plot", f"out.{suffix}") for suffix in ("png", "svg", "pdf")],
    ("shots in.mp4 --html", "out.html"),
    ("shots in.mp4 --skip-list", "out.edl"),
    ("shots in.mp4 --jump-list", "out.edl"),
]
TRAINERS = [
    *[(f"train --method {method} clips -o", "out.tflite") for method in ("fight", "phases", "shots")],
    *[
        ("evaluate clips --report .", name)
        for name in ("index.html", "scores.csv", "roc.png", "fold-12.tflite")
    ],
]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "in.mp4", patch_pictures(0, True), 10)
    write_clips(tmp_path / "clips", 3)


def invoke(command, name):
    return CliRunner().invoke(cli, command.split() + [name] * (not command.startswith("evaluate")))


@pytest.mark.parametrize(("command", "name"), WRITERS + TRAINERS)
def test_somebody_elses_file_is_left_alone(tmp_path, command, name):
    shutil.copy("in.mp4", name)
    assert "left alone" in str(invoke(command, name).exception)
    assert (tmp_path / name).read_bytes() == (tmp_path / "in.mp4").read_bytes()


@pytest.mark.parametrize(
    ("command", "name"), [*WRITERS, ("evaluate clips --report . --augment 0 --folds 3", "")]
)
def test_its_own_output_is_replaced(command, name):
    assert [invoke(command, name).exception for _ in range(2)] == [None, None]


def test_a_model_is_known_by_its_card(tmp_path):
    content = shipped_model_path("shots").read_bytes()
    (tmp_path / "other.tflite").write_bytes(content.replace(b"fightcam", b"somebody"))
    assert may_replace(shipped_model_path("shots")) and not may_replace(tmp_path / "other.tflite")
