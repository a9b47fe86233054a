import errno
import json
import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner

from fightcam.cli.app import cli
from fightcam.clock import Clock
from fightcam.config.loader import load_config
from fightcam.detection.detector import Detector
from fightcam.evidence.disks import Folder
from fightcam.outputs import gpio
from fightcam.service import control, doctor
from fightcam.sources.live import Source
from support.broker import Broker, Subscriber
from support.camera import Camera, Scene
from support.gpio import FakeBoard
from support.process import fightcam, finished
from support.video import write_video
from support.waiting import free_port, wait_for

CHECKS = [
    "config",
    "service",
    "camera",
    "view",
    "model",
    "verifier",
    "speed",
    "gpio",
    "broker",
    "notify",
    "capacity",
    "web",
    "storage",
    "clock",
]


@pytest.fixture
def board(tmp_path, monkeypatch):
    monkeypatch.setattr(gpio, "KERNEL_MODULES", tmp_path / "modules")
    monkeypatch.setattr(gpio, "BOOT_CONFIG", tmp_path / "config.txt")
    return FakeBoard(tmp_path / "dev").install(monkeypatch.setattr)


@pytest.fixture
def configure(tmp_path, board):
    write_video(tmp_path / "room.mp4", [Scene().draw()] * 3, 10)

    def write(**sections):
        settings = {"camera": {"source": "room.mp4"}, "gpio": {"pin": 17}, "storage": {"path": "state"}}
        (tmp_path / "fightcam.yaml").write_text(json.dumps(settings | sections))
        return tmp_path / "fightcam.yaml"

    return write


@pytest.fixture
def examine(monkeypatch):
    monkeypatch.setattr("fightcam.service.capacity._TIMED_S", 1)
    return lambda path: dict(doctor.examine(path))


def only_failure(findings):
    """Every check still runs, and the one that fails says how to mend it."""
    assert list(findings) == CHECKS
    [(name, finding)] = [item for item in findings.items() if item[1].verdict == "FAIL"]
    assert finding.remedy
    return name, finding.detail


def test_a_sound_installation_passes_and_raises_no_alert(configure, board, tmp_path):
    with Broker(tmp_path / "broker") as broker, Subscriber(broker) as heard:
        result = finished(board, "doctor", "--config", configure(mqtt=broker.settings), mode="real")
        heard.catch_up()
    assert result.returncode == 0, result.stdout
    verdicts = {line.split()[1]: line.split()[0] for line in result.stdout.splitlines() if line[0] != " "}
    assert list(verdicts) == CHECKS
    assert {verdicts[name] for name in ("camera", "model", "speed", "broker", "gpio", "storage")} == {"ok"}
    assert [message.topic for message in heard.messages] == ["mark"]
    assert board.levels() == [0]


def test_a_failure_sets_the_exit_status(configure, board):
    result = finished(board, "doctor", "--config", configure(gpio={"pin": 99}), mode="real")
    assert (result.returncode, result.stderr.splitlines()[-1]) == (1, "error: these checks failed: gpio")
    assert "To mend: Check gpio.pin" in result.stdout


def test_a_running_camera_is_asked_since_it_holds_the_line(configure, examine, board):
    path = configure(camera={"source": "demo"}, mqtt={"host": "127.0.0.1", "port": free_port()})
    config = load_config(path)
    with fightcam(board, "run", "--config", path):
        wait_for(
            lambda: (
                (reply := control.ask(config, "status")) and reply[config.name]["frames"] and board.levels()
            )
        )
        findings = examine(path)
    assert [findings[name].verdict for name in ("service", "camera", "gpio")] == ["ok"] * 3
    assert findings["broker"].verdict == "FAIL"


def test_a_bad_file_is_reported_with_its_line(tmp_path, examine):
    (tmp_path / "fightcam.yaml").write_text("gpio:\n  pn: 17\n")
    [(name, finding)] = examine(tmp_path / "fightcam.yaml").items()
    assert (name, finding.verdict) == ("config", "FAIL")
    assert "line 2: gpio.pn" in finding.detail


def test_no_output_and_a_loose_clock_are_warnings(configure, examine, monkeypatch):
    monkeypatch.setattr(Clock, "synchronised", lambda self: False)
    findings = examine(configure(gpio={}))
    assert [name for name, finding in findings.items() if finding.verdict == "warn"] == ["config", "clock"]


@pytest.mark.parametrize(
    ("sections", "name", "words"),
    [
        ({"camera": {"source": "/dev/v4l/by-id/absent"}}, "camera", "is not there"),
        ({"camera": {"source": "dark.mp4"}}, "camera", "too dark"),
        ({"camera": {"source": "slow.mp4"}}, "camera", "2 fps"),
        ({"detection": {"model": "room.mp4"}}, "model", "room.mp4"),
        ({"storage": {"path": "room.mp4"}}, "storage", "room.mp4"),
        ({"evidence": {"enabled": True, "min_free_mb": 10**12}}, "storage", "MB free, and needs"),
    ],
)
def test_a_broken_part_is_named(configure, examine, tmp_path, sections, name, words):
    write_video(tmp_path / "dark.mp4", np.zeros((3, 120, 160), np.uint8), 10)
    write_video(tmp_path / "slow.mp4", [Scene().draw()] * 2, 2)
    failed, detail = only_failure(examine(configure(**sections)))
    assert failed == name
    assert words in detail


def test_a_camera_that_hangs_does_not_hang_the_other_checks(configure, examine, monkeypatch):
    released = threading.Event()

    def frames():
        released.wait()
        yield Scene().frame(0)

    monkeypatch.setattr(doctor, "open_source", lambda *_: Source("the camera", frames))
    monkeypatch.setattr("fightcam.sources.probe.CAMERA_LIMIT_S", 0.1)
    findings = examine(configure())
    released.set()
    assert only_failure(findings) == ("camera", "Reading the camera hangs.")


def test_a_processor_that_cannot_keep_up_fails(configure, examine, monkeypatch):
    frames = []
    monkeypatch.setattr(Detector, "push", lambda self, frame: frames.append(frame))
    monkeypatch.setattr("fightcam.service.capacity.time.thread_time", lambda: 0.15 * len(frames))
    name, detail = only_failure(examine(configure()))
    assert name == "speed"
    assert "150.0% of one core" in detail


def test_a_wrong_password_is_named_but_not_shown(configure, examine, tmp_path):
    with Broker(tmp_path / "broker", login=("cam", "right")) as broker:
        findings = examine(configure(mqtt=broker.settings | {"username": "cam", "password": "hunter2"}))
    name, detail = only_failure(findings)
    assert (name, "refused" in detail) == ("broker", True)
    assert "hunter2" not in str(findings)


def test_no_permission_for_gpio_names_the_group(configure, examine, board):
    board.refusal = errno.EACCES
    name, detail = only_failure(examine(configure()))
    assert (name, "group gpio" in detail) == ("gpio", True)


def test_events_from_a_newer_version_fail(configure, examine, tmp_path):
    Folder(tmp_path / "state", "storage.path").check()
    with closing(sqlite3.connect(tmp_path / "state/events.db")) as db:
        db.execute("PRAGMA user_version = 99")
    name, detail = only_failure(examine(configure()))
    assert (name, "newer fightcam" in detail) == ("storage", True)


@pytest.mark.parametrize(
    ("pin", "active_low", "setting"),
    [(17, False, None), (8, True, None), (9, True, "gpio=9=op,dh,pu"), (4, False, "gpio=4=op,dl,pd")],
)
def test_a_line_that_is_active_from_power_on_fails_every_check(
    configure, examine, tmp_path, pin, active_low, setting
):
    def verdicts():
        with Camera(tmp_path / "running", gpio=line) as camera:
            camera.watch()
            health = camera.problems.get("gpio_power_on", "")
        assert CliRunner().invoke(cli, ["check-config", str(configure(gpio=line))]).exit_code == bool(health)
        return setting and setting in health, examine(configure(gpio=line))["gpio"].verdict

    line = {"pin": pin, "active_low": active_low}
    (tmp_path / "config.txt").write_text("[all]\n")
    if setting:
        assert verdicts() == (True, "FAIL")
        (tmp_path / "config.txt").write_text(f"[all]\n{setting}\n")
    assert verdicts()[1] == "ok"


def test_only_the_boards_own_driver_counts_and_hides_no_other_warning(configure, examine, tmp_path):
    def persists(driver):
        switch = tmp_path / f"modules/{driver}/parameters/persist_gpio_outputs"
        switch.parent.mkdir(parents=True)
        switch.write_text("Y\n")

    persists("pinctrl_bcm2835")
    assert examine(configure())["gpio"].verdict == "ok"
    persists("pinctrl_rp1")
    assert "strict_gpiod" in examine(configure())["gpio"].remedy
    assert "power-on" in examine(configure(gpio={"pin": 17, "active_low": True}))["gpio"].detail
