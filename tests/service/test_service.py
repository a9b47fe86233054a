"""Reloading, status.txt, the watchdog, the early warning and the face that the page uses."""

import socket
import threading
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from fightcam.camera import early_warning, loop
from fightcam.camera.scores import ScoreHistory
from fightcam.config import fields
from fightcam.config.schema import Config
from fightcam.detection.assessment import Assessment
from fightcam.errors import FightcamError
from fightcam.frames import Box
from fightcam.service.supervisor import Service
from support.camera import Camera, write_config
from support.clock import timeline
from support.waiting import wait_for


def status_says(folder, words):
    path = folder / "status.txt"
    return wait_for(lambda: path.exists() and words in (text := path.read_text()) and text)


def test_a_bad_edit_is_explained_and_the_last_good_settings_go_on(tmp_path, broker, heard):
    file, note = tmp_path / "fightcam.yaml", tmp_path / "fightcam-error.txt"
    with Camera(tmp_path, mqtt=broker.settings) as camera:
        file.write_text("name: door\nmqtt:\n  prot: 1883\n")
        wait_for(lambda: heard.health()["problems"] == ["config"] and note.exists())
        assert "line 3: mqtt.prot" in note.read_text()
        camera.fight()

    with Camera(tmp_path, keep_file=True) as camera:
        status_says(tmp_path, "PROBLEM: The last good settings are in use.")
        camera.fight()
        wait_for(lambda: len(heard.events()) == 4)
        camera.edit(mqtt=broker.settings, detection={"threshold": 0.7})
        wait_for(lambda: heard.last("threshold") == "0.7" and heard.health()["status"] == "ok")
        wait_for(lambda: not note.exists())
    assert (tmp_path / ".fightcam.yaml.last-good").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("damage", [lambda file: file.write_text(""), lambda file: file.unlink()])
def test_a_file_that_is_wiped_does_not_turn_alerts_off(tmp_path, damage):
    Camera(tmp_path, gpio={"pin": 4})
    damage(tmp_path / "fightcam.yaml")
    camera = Camera(tmp_path, keep_file=True)
    assert camera.service.config.gpio.pin == 4 and "config" in camera.problems


def test_with_no_good_version_the_camera_does_not_start(tmp_path):
    with pytest.raises(FightcamError, match=r"gpio\.pin"):
        Camera(tmp_path, gpio={"pin": "seventeen"})
    assert "The camera cannot start" in (tmp_path / "fightcam-error.txt").read_text()


def test_a_missing_model_or_video_is_a_bad_edit_too(tmp_path):
    service = Service(write_config(tmp_path, camera={"source": "demo"}))
    for sections in ({"detection": {"model": "gone.tflite"}}, {"camera": {"source": "gone.mp4"}}):
        write_config(tmp_path, **sections)
        with pytest.raises(FightcamError, match="gone"):
            service.reload()
    assert Service(tmp_path / "fightcam.yaml").config == service.config


def test_an_edit_does_not_interrupt_a_fight_or_the_broker(tmp_path, broker, heard):
    with Camera(tmp_path, mqtt=broker.settings) as camera:
        camera.start_fight()
        write_config(tmp_path, mqtt=broker.settings, detection={"threshold": 0.6})
        camera.service.reload()
        status = camera.service.camera().status()
        assert (status.rules.threshold, status.threshold_source) == (0.6, "file") and status.fight
        camera.end_fight()
        wait_for(lambda: len(heard.events()) == 2)
        assert heard.texts("available") == ["online"] and camera.detector.resets == 1


def test_status_txt_gives_the_state_and_warns_of_no_output(tmp_path, board):
    with Camera(tmp_path, web={"password": "open sesame", "host": "127.0.0.1"}) as camera:
        text = status_says(tmp_path, "working")
        assert "WARNING: No alert output is set" in text and "http://127.0.0.1:8080/" in text
        assert "Address:" in text and "sesame" not in text
        camera.edit(gpio={"pin": 17})
        assert "WARNING" not in status_says(tmp_path, "pin 17")


def test_the_watchdog_is_fed_only_while_the_loop_goes_on(tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")
        systemd.settimeout(30)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + systemd.getsockname()[1:].decode())
        with Camera(tmp_path) as camera:
            assert [systemd.recv(999) for _ in range(3)] == [
                b"READY=1",
                b"WATCHDOG=1",
                b"STATUS=All is well.",
            ]
            camera.detector.may_go_on.clear()
            wait_for(lambda: camera.service.camera().status().dropped_frames)  # the camera's thread goes on
            systemd.settimeout(1)
            with pytest.raises(TimeoutError):
                for _ in range(20):
                    systemd.recv(999)
            camera.detector.may_go_on.set()
            systemd.settimeout(30)
            assert systemd.recv(999) == b"WATCHDOG=1"


def test_a_test_alarm_works_while_disarmed_and_gives_way_to_a_fight(tmp_path, board, monkeypatch):
    with Camera(tmp_path, gpio={"pin": 17, "mode": "hold"}) as camera:
        camera.service.camera().set_armed(False)
        camera.service.camera().test_alarm()
        wait_for(lambda: board.levels() == [0, 1, 0])
        camera.service.camera().set_armed(True)
        monkeypatch.setattr(loop, "TEST_ALARM_S", 600)
        camera.service.camera().test_alarm()
        wait_for(lambda: len(camera.events) == 3)
        camera.start_fight()
        with pytest.raises(FightcamError, match="already on"):
            camera.service.camera().test_alarm()
    assert camera.kinds == ["fight_start", "fight_end"] * 3
    assert [event.test for event in camera.events] == [True] * 4 + [False] * 2
    assert camera.service.camera().status().events == {
        "fight_start": 1,
        "fight_end": 1,
        "pre_fight": 0,
        "test": 2,
    }


def test_an_early_warning_goes_to_mqtt_alone_and_cannot_hold_up_a_fight(
    tmp_path, broker, heard, board, monkeypatch
):
    warnings, released = [], threading.Event()

    def push(frame):
        if warnings:
            return warnings.pop()
        if heard.events():
            timeline.wait(released)
        return None

    monkeypatch.setattr(early_warning, "make_watcher", lambda config: SimpleNamespace(push=push))
    with Camera(tmp_path, phases={"enabled": True}, mqtt=broker.settings, gpio={"pin": 17}) as camera:
        wait_for(lambda: heard.last("available"))
        warnings.append(SimpleNamespace(score=0.7, box=Box(0, 0, 1, 1), zone="bar"))
        wait_for(heard.events)
        camera.watch()
        assert board.levels() == [0] and heard.texts("fight") == ["OFF"]
        camera.fight()
        wait_for(lambda: len(heard.events()) == 3)
        released.set()
    assert [event["event_type"] for event in heard.events()] == ["pre_fight", "fight_start", "fight_end"]
    assert len(camera.service.store.recent()) == 1


def test_heat_is_computed_only_for_a_viewer(tmp_path):
    with Camera(tmp_path) as camera:
        asked, heat = [], camera.detector.heat
        camera.detector.heat = lambda: asked.append(threading.current_thread()) or heat()
        camera.watch()
        assert asked == []
        wait_for(lambda: camera.service.camera().live_picture(80).heat is not None)
        assert (
            camera.service.camera().live_picture(80).picture.shape == (60, 80, 3)
            and threading.current_thread() not in asked
        )


@given(st.lists(st.sampled_from([0.1, 0.7]), max_size=30), st.sampled_from([0, 1.05, 99]))
def test_the_score_history_is_the_newest_scores_in_order(steps_s, seconds):
    history, rows, time_s = ScoreHistory(capacity=8), [], 0.0
    for index, step_s in enumerate(steps_s):
        time_s += step_s
        rows.append([time_s, index / 30])
        history.add(Assessment(*rows[-1]))
    trace = history.recent(seconds)
    kept = [row for row in rows[-8:] if row[0] >= time_s - seconds]
    assert [[*row] for row in zip(trace.times_s, trace.scores, strict=True)] == kept


def test_copies_of_one_card_get_names_of_their_own(tmp_path, monkeypatch):
    serial, machine_id = tmp_path / "serial-number", tmp_path / "machine-id"
    monkeypatch.setattr(fields, "_IDENTITY_FILES", (serial, machine_id))
    machine_id.write_text("the same on every copy")
    names = []
    for number in (1, 2, 1):
        serial.write_text(f"1000000{number}\0")
        names.append(Config().name)
    assert names[0] == names[2] != names[1]


def test_a_secret_comes_from_the_key_a_file_or_the_environment(tmp_path, monkeypatch):
    def password(**keys):
        secret = Config.model_validate({"web": keys}, context={"folder": tmp_path}).web.password
        return secret and secret.get_secret_value()

    assert password() is None and password(password="") is None
    monkeypatch.setenv("FIGHTCAM_WEB_PASSWORD", "environment")
    (tmp_path / "secret.txt").write_bytes(b"\xef\xbb\xbf0123 \r\n")
    assert [password(), password(password="key"), password(password_file="secret.txt")] == [
        *("environment", "key", "0123 ")
    ]
    for keys in ({"password_file": "gone.txt"}, {"password_file": "secret.txt", "password": "hidden"}):
        with pytest.raises(ValidationError) as refusal:
            password(**keys)
        assert "hidden" not in str(refusal.value)
