"""Acknowledging, and what happens if nobody does."""

import json
import signal
from datetime import timedelta

import pytest

from fightcam.outputs import broker as broker_module
from fightcam.service.control import status_fields
from fightcam.service.test_alarm import await_outcome
from fightcam.web.access import Access
from fightcam.web.app import create_app
from support.camera import FIGHT, Camera
from support.clock import FakeClock
from support.page import PASSWORD, logged_in_client
from support.waiting import wait_for

WEB = {"password": PASSWORD}


@pytest.fixture
def notify(http):
    return {"urls": [http.ntfy("staff")], "escalate": {"after_s": 30, "urls": [http.ntfy("owner")]}}


def told(http, topic):
    return [body["title"] for body in http.taken if body["topic"] == topic]


def page_of(camera):
    return logged_in_client(create_app(camera.service, Access(PASSWORD)))


def unanswered(camera):
    return [event.id for event in camera.service.answers.unanswered()]


def test_an_unanswered_fight_climbs_and_its_acknowledgement_follows_it(tmp_path, http, notify):
    with Camera(tmp_path, notify=notify) as camera:
        first, second = camera.fight(), camera.fight()
        camera.service.acknowledge(first.id)
        wait_for(lambda: len(told(http, "staff")) == 3)
        assert told(http, "owner") == [] and unanswered(camera) == [second.id]
        camera.pass_time(30)
        wait_for(lambda: told(http, "owner"))
        for _ in range(2):
            camera.service.acknowledge(second.id)
    assert told(http, "staff") == ["Possible fight: door"] * 2 + ["Acknowledged: possible fight: door"] * 2
    assert told(http, "owner") == ["Unanswered: possible fight: door", "Acknowledged: possible fight: door"]


def test_a_restart_and_a_rename_keep_the_escalation_and_each_fight_can_be_answered(tmp_path, http, notify):
    clock = FakeClock()
    with Camera(tmp_path, clock=clock, notify=notify, web=WEB) as camera:
        fights = [camera.fight().id for _ in range(5)]
        camera.service.acknowledge(fights[0])
    with Camera(tmp_path, clock=clock, notify=notify, web=WEB, name="gate") as camera:
        wait_for(lambda: unanswered(camera) == fights[1:])
        page = page_of(camera)
        assert page.post(f"/api/events/{fights[1]}/acknowledge").status_code == 200
        assert page.get(f"/api/events/{fights[1]}").json["acknowledged"]
        assert page.put(f"/api/events/{fights[2]}/label", json={"label": "false_alarm"}).status_code == 200
        assert page.delete(f"/api/events/{fights[3]}").status_code == 200
        assert page.post(f"/api/events/{fights[3]}/acknowledge").status_code == 404
        assert [one["id"] for one in page.get("/api/cameras").json["unanswered"]] == fights[4:]
        camera.pass_time(35)
    escalated = [body["message"] for body in http.taken if body["topic"] == "owner"]
    assert [text.rpartition("/")[2] for text in escalated] == fights[4:]


def test_a_test_alarm_tries_the_escalation_and_takes_no_fights_acknowledgement(tmp_path, http, notify):
    with Camera(tmp_path, notify=notify) as camera:
        fight = camera.fight()
        test = camera.service.camera().test_alarm()
        wait_for(lambda: told(http, "owner") == ["Unanswered: test alarm: door"])
        camera.service.acknowledge(test.id)
        assert unanswered(camera) == [fight.id] and not camera.service.camera().status().acknowledged
        wait_for(lambda: not camera.service.camera().status().fight)
        camera.service.camera().test_alarm()
        camera.service.camera().acknowledge()
        assert camera.service.camera().status().acknowledged
    assert all(event.acknowledged for event in camera.service.store.recent())


def test_acknowledging_an_earlier_fight_leaves_the_siren_of_this_one_on(tmp_path, board):
    with Camera(tmp_path, gpio={"pin": 17, "mode": "hold"}) as camera:
        first, second = camera.fight(), camera.start_fight()
        camera.service.acknowledge(first.id)
        camera.watch()
        assert board.levels() == [0, 1, 0, 1]
        camera.service.acknowledge(second.id)
        wait_for(lambda: board.levels() == [0, 1, 0, 1, 0])


def test_mqtt_may_be_allowed_to_acknowledge_and_nothing_else(tmp_path, broker, heard):
    with Camera(tmp_path, mqtt=broker.settings | {"allow_acknowledge": True}) as camera:
        wait_for(lambda: heard.last("available") == "online")
        fights = [camera.fight().id for _ in range(3)]
        for command, text in (
            ("armed", "OFF"),
            ("snooze", "5"),
            ("threshold", "0.99"),
            ("acknowledge", fights[1]),
        ):
            heard.publish(f"fightcam/door/{command}/set", text)
        wait_for(lambda: unanswered(camera) == fights[::2])
        heard.publish("fightcam/door/acknowledge/set", "PRESS")
        wait_for(lambda: heard.last("acknowledged") == "ON")
    assert (unanswered(camera), heard.texts("armed"), heard.texts("threshold")) == ([], ["ON"], ["0.5"])
    components = json.loads(heard.last("fightcam_door/config"))["components"]
    assert [key for key, part in components.items() if "command_topic" in part] == ["acknowledge"]


def test_a_test_alarm_is_not_confirmed_while_the_broker_hangs_on_a_state(
    tmp_path, broker, heard, monkeypatch
):
    monkeypatch.setattr(broker_module, "_ANSWER_S", 3.0)
    with Camera(tmp_path, mqtt=broker.settings, web=WEB) as camera:
        wait_for(lambda: heard.last("available") == "online")
        door = camera.service.camera()
        broker.signal(signal.SIGSTOP)
        try:
            door.snooze(5)
            door.report()
            door.test_alarm()
            failures = await_outcome(lambda: {"door": status_fields(door.status())}, ["door"], door.clock)
        finally:
            broker.signal(signal.SIGCONT)
    assert "mqtt" in failures["door"]


@pytest.mark.parametrize(("off_min", "left_min"), [(10, 20), (31, 0), (-600, 0)])
def test_a_snooze_outlasts_a_restart_but_never_its_own_end(tmp_path, off_min, left_min):
    clock = FakeClock()
    with Camera(tmp_path, clock=clock, web=WEB) as camera:
        camera.service.camera().snooze(30)
    clock.time += timedelta(minutes=off_min)
    with Camera(tmp_path, clock=clock, keep_file=True) as camera:
        camera.scene.score = FIGHT
        camera.watch(20)
        assert camera.service.camera().status().snooze_min == left_min
        assert not (left_min and camera.events)
        clock.time += timedelta(minutes=left_min)
        wait_for(lambda: camera.events)


def test_a_camera_that_stays_blind_is_told_of_each_day(tmp_path, http):
    clock = FakeClock()
    with Camera(tmp_path, clock=clock, notify={"urls": [http.apprise]}) as camera:
        camera.watch(1)
        camera.service.camera().health.report("too_dark", "Too dark.")
        camera.pass_time(65)
        for hours, reminders in ((23, 0), (2, 1), (23, 1), (2, 2)):
            clock.time += timedelta(hours=hours)
            camera.pass_time(2)
            wait_for(
                lambda n=reminders: http.field("title") == ["door is blind"] + ["door is still blind"] * n
            )
