"""Many cameras in one process, and what staff do in an incident."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from fightcam.camera import reader
from fightcam.cli.app import cli
from fightcam.errors import FightcamError
from fightcam.service import doctor
from fightcam.sources.file import read_video
from support.camera import FIGHT, Camera, Site
from support.clock import timeline
from support.waiting import wait_for

HOLD = {"pin": 17, "mode": "hold"}
RECORD = {"enabled": True, "post_roll_s": 0.1, "min_free_mb": 5}
RIGHT_HALF = {"masks": [[[0.5, 0], [1, 0], [1, 1], [0.5, 1]]]}


def test_each_camera_has_its_own_relay_topics_masks_threshold_and_clip(tmp_path, board, broker, heard):
    cameras = {
        "door": {"gpio": {"pin": 17}, "privacy": RIGHT_HALF},
        "yard": {"gpio": {"pin": 27}},
        "cellar": {"detection": {"threshold": 0.95}},
    }
    with Site(tmp_path, cameras, mqtt=broker.settings, gpio={"mode": "hold"}, evidence=RECORD) as site:
        site.scenes["cellar"].score = FIGHT
        door, yard = site.start_fight("door"), site.start_fight("yard")
        site.end_fight("door")
        wait_for(lambda: (board.levels(17), board.levels(27)) == ([0, 1, 0], [0, 1]))
        site.end_fight("yard")
    heard.catch_up()

    assert [heard.texts(f"{name}/fight") for name in cameras] == [["OFF", "ON", "OFF"]] * 2 + [["OFF"]]
    assert [json.loads(text)["device"]["name"] for text in heard.texts("fightcam_yard/config")] == ["yard"]
    darks = [
        all(f.gray[:, 90:].max() < 30 for f in read_video(site.service.store.get(e.id).clip))
        for e in (door, yard)
    ]
    assert darks == [True, False] and site.service.store.waiting() == []


def test_a_shared_line_is_on_while_any_camera_wants_it(tmp_path, board):
    with Site(tmp_path, {"door": {}, "yard": {}}, gpio=HOLD) as site:
        site.start_fight("door")
        site.fight("yard")
        site.fight("yard")
        assert board.levels() == [0, 1]
        site.end_fight("door")
        wait_for(lambda: board.levels() == [0, 1, 0])


def test_adding_changing_and_removing_one_leaves_the_others_running(tmp_path, board, broker, heard):
    with Site(tmp_path, {"door": {"gpio": HOLD}, "yard": {}}, mqtt=broker.settings) as site:
        site.start_fight("door")
        site.start_fight("yard")
        site.edit(cameras=site.entries({"door": {"gpio": HOLD}, "bar": {}}))
        site.fight("bar")
        site.edit(cameras=site.entries({"door": {"gpio": HOLD}, "bar": {"detection": {"threshold": 0.7}}}))
        assert site.fight("bar").threshold == 0.7 and site["door"].status().fight and board.levels() == [0, 1]
        heard.catch_up()
        assert heard.texts("door/available") == ["online"] and site["door"].setup.detector.resets == 1
    assert [heard.last(f"yard/{name}") for name in ("fight", "available")] == ["OFF", "offline"]
    assert heard.last("fightcam_yard/config") == "" and heard.last("fightcam_door/config")


def test_a_camera_that_hangs_or_crashes_stops_no_other_and_comes_back(tmp_path, monkeypatch, broker, heard):
    monkeypatch.setattr(reader, "HANG_S", 1)
    freed = threading.Event()

    def hanging():
        del site.sources["yard"]
        timeline.wait(freed)
        yield from ()

    site = Site(tmp_path, {"door": {}, "yard": {}, "bar": {}}, mqtt=broker.settings)
    site.sources["yard"] = hanging
    with site, monkeypatch.context() as patch:
        site.start_fight("bar")
        patch.setattr(site["bar"].setup.detector, "push", lambda frame: 1 / 0)
        wait_for(lambda: "loop" in json.loads(heard.last("bar/health") or "{}").get("problems", ()))
        wait_for(lambda: heard.last("bar/fight") == "OFF")
        site.fight("door")
        site.fight("yard")
        patch.undo()
        wait_for(lambda: not site["bar"].health.problems and not site["door"].health.problems)
    freed.set()
    assert site.error is None


def test_a_computer_that_drops_frames_says_so(tmp_path):
    with Camera(tmp_path) as camera:
        push, camera.detector.push = (
            camera.detector.push,
            lambda frame: timeline.sleep(0.06) or push(frame),
        )
        wait_for(lambda: "overloaded" in camera.problems)
        camera.detector.push = push
        wait_for(lambda: not camera.problems)


def test_each_backlog_and_command_stays_with_its_camera_across_a_restart(tmp_path, broker, heard):
    broker.stop()
    sections = {"mqtt": broker.settings | {"outbox_size": 2}, "web": {"password": "open sesame"}}
    with Site(tmp_path, {"door": {}, "yard": {}}, **sections) as site:
        fights = {name: site.fight(name).id for name in ("door", "yard")}
        site["yard"].set_armed(False)
    broker.start()
    with Site(tmp_path, {"door": {}, "yard": {}}, **sections) as site:
        wait_for(lambda: len(heard.events()) == 4)
        assert [site[name].status().armed for name in fights] == [True, False]
    assert {name: json.loads(heard.last(f"{name}/event"))["id"] for name in fights} == fights


def test_a_store_of_format_1_goes_on_under_a_list_of_cameras(tmp_path, broker, heard):
    stored = Path(__file__).parents[1] / "stored/v1"
    (tmp_path / "store").mkdir()
    shutil.copy(stored / "commands.json", tmp_path / "store")
    with closing(sqlite3.connect(tmp_path / "store/events.db")) as db:
        db.executescript((stored / "events.sql").read_text())
    settings = {"mqtt": broker.settings | {"allow_commands": True}, "web": {"password": "open sesame"}}
    with Site(tmp_path, {"yard": {}, "front-door": {}}, **settings) as site:
        end = json.loads(wait_for(lambda: heard.last("front-door/event")))
        new = site.fight("yard")
        site["yard"].acknowledge()
    old, latest = site.service.store.oldest_first()
    assert (old.id, old.label, old.acknowledged, latest.id) == (end["id"], "fight", None, new.id)
    assert latest.acknowledged


def test_status_doctor_events_and_the_test_alarm_name_the_camera(tmp_path, board, monkeypatch):
    def invoke(*arguments):
        return CliRunner().invoke(cli, [*arguments, "-c", str(tmp_path / "fightcam.yaml")])

    monkeypatch.setattr("fightcam.service.capacity._TIMED_S", 1)
    with Site(tmp_path, {"door": {"gpio": HOLD}, "yard": {"gpio": {"pin": 27}}}) as site:
        site.fight("yard")
        site["yard"].health.report("covered", "Covered.")
        status = tmp_path / "status.txt"
        wait_for(lambda: status.exists() and "Covered." in status.read_text().partition("Name:     yard")[2])
        findings = dict(doctor.examine(tmp_path / "fightcam.yaml"))
        assert (findings["door: camera"].verdict, findings["yard: camera"].detail) == ("ok", "Covered.")
        assert (
            invoke("test-alarm", "--camera", "door").stdout == "door: GPIO: line 17 was switched on and off\n"
        )
        assert "door, yard" in str(invoke("test-alarm", "--camera", "roof").exception)
    assert [line.split()[3] for line in invoke("events").stdout.splitlines()] == ["yard", "door"]


def test_acknowledging_stops_the_relay_but_not_the_recording(tmp_path, board, broker, heard):
    with Camera(
        tmp_path, gpio=HOLD, evidence=RECORD, mqtt=broker.settings | {"allow_commands": True}
    ) as camera:
        with pytest.raises(FightcamError, match="no alert"):
            camera.service.camera().acknowledge()
        start = camera.start_fight()
        wait_for(lambda: heard.last("fight") == "ON")
        heard.publish("fightcam/door/acknowledge/set", "PRESS")
        wait_for(lambda: board.levels() == [0, 1, 0] and heard.last("acknowledged") == "ON")
        camera.scene.score = 0.7
        camera.watch(20)
        assert camera.kinds == ["fight_start"]
        camera.end_fight()
        camera.start_fight()
        wait_for(lambda: board.levels() == [0, 1, 0, 1] and heard.last("acknowledged") == "OFF")
    second, first = camera.service.store.recent()
    assert start.time <= first.acknowledged <= first.end.time and second.acknowledged is None
    assert any(165 < frame.gray[4, 4] < 190 for frame in read_video(first.clip))


def test_a_snooze_ends_by_itself_even_after_a_command_to_disarm(tmp_path, broker, heard):
    with Camera(tmp_path, mqtt=broker.settings | {"allow_commands": True}) as camera:
        camera.service.camera().set_armed(False, "mqtt")
        wait_for(lambda: heard.last("available") == "online")
        heard.publish("fightcam/door/snooze/set", "30")
        wait_for(lambda: (heard.last("snooze"), heard.last("armed")) == ("30", "OFF"))
        camera.scene.score = FIGHT
        camera.watch()
        assert camera.events == [] and not camera.service.camera().status().left_disarmed
        heard.publish("fightcam/door/snooze/set", "0.01")
        wait_for(lambda: camera.events and (heard.last("snooze"), heard.last("armed")) == ("0", "ON"))
