import base64
import logging
import re
from datetime import timedelta

import cv2
import numpy as np
import pytest
import requests
from click.testing import CliRunner

from fightcam.cli.app import cli
from support import command
from support.camera import CALM, FIGHT, Camera, footage, write_config
from support.clock import FakeClock
from support.process import fightcam
from support.receivers import TOKEN, Http, ntfy, smtp
from support.video import write_video
from support.waiting import wait_for

pytestmark = pytest.mark.usefixtures("http")

RIGHT_HALF = {"masks": [[[0.5, 0], [1, 0], [1, 1], [0.5, 1]]]}
ZONE = "<b>bar</b> & *till*"


def is_masked(jpeg):
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    return picture[:, 80:].max() < 8 and picture[:, :72].mean() > 100


@pytest.mark.parametrize("snapshots", [False, True])
def test_ntfy_and_mail_name_the_camera_zone_and_local_time_and_link_to_the_event(tmp_path, snapshots):
    sections = {
        "web": {"password": "open sesame", "url": "https://bar.example/cams"},
        "arming": {"timezone": "Asia/Tokyo"},
        "privacy": RIGHT_HALF,
    }
    with ntfy(tmp_path) as host, smtp() as (mailto, mails):
        notify = {"urls": [f"ntfy://{host}/bar", mailto], "send_snapshots": snapshots}
        with Camera(tmp_path, clock=FakeClock(), notify=notify, **sections) as camera:
            camera.detector.zone = ZONE
            start = camera.fight()
        push = requests.get(f"http://{host}/bar/json?poll=1", timeout=30).json()
        pushed = [requests.get(push["attachment"]["url"], timeout=30).content] if "attachment" in push else []
    (mail,) = mails

    text = f"Possible fight at door, {ZONE}\nFri 05 Mar, 21:00:00 JST\nhttps://bar.example/cams/#event/{start.id}"
    assert (push["title"], push["message"], mail["Subject"]) == ("Possible fight: door", text, push["title"])
    assert mail.get_body().get_content_type() == "text/plain" and ZONE in mail.get_body().get_content()
    pictures = pushed + [part.get_content() for part in mail.iter_attachments()]
    assert [is_masked(picture) for picture in pictures] == [True, True] * snapshots


def test_the_webhook_gets_what_mqtt_carries_while_another_address_hangs(tmp_path, http, broker, heard):
    with Http() as dead:
        dead.may_answer.clear()
        with Camera(
            tmp_path, mqtt=broker.settings, notify={"urls": [dead.apprise], "webhook": http.url}
        ) as camera:
            camera.fight()
            wait_for(lambda: len(http.taken) == len(heard.events()) == 2)
            assert http.taken == heard.events() and dead.taken == []
            dead.may_answer.set()


def test_messages_wait_across_a_restart_and_no_token_shows(tmp_path, http, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler()])
    http.status = lambda body: 503
    notify = {"urls": [http.apprise], "webhook": http.url, "send_snapshots": True}
    with Camera(tmp_path, notify=notify) as camera:
        start = camera.fight()
        wait_for(lambda: "HTTP status 503" in camera.problems.get("notify", "") and http.tries > 6)
        wait_for(lambda: "PROBLEM: Notifications fail" in (tmp_path / "status.txt").read_text())
    written = [path for path in tmp_path.rglob("*") if path.is_file() and "yaml" not in path.name]
    shown = CliRunner().invoke(cli, ["check-config", str(tmp_path / "fightcam.yaml"), "--json"]).output
    logged = capsys.readouterr().err
    assert "notify:" in logged and "Failed to send" not in logged
    assert TOKEN not in logged + shown and not any(TOKEN.encode() in path.read_bytes() for path in written)

    http.status = lambda body: 200
    with Camera(tmp_path, notify=notify, privacy=RIGHT_HALF):
        wait_for(lambda: len(http.taken) == 3)
    hooked = [(body["id"], body["event_type"], body["delayed"]) for body in http.taken if "id" in body]
    assert hooked == [(start.id, "fight_start", True), (start.id, "fight_end", True)]
    (late,) = [body for body in http.taken if "title" in body]
    assert late["title"].endswith("(late)") and is_masked(base64.b64decode(late["attachments"][0]["base64"]))
    assert list((tmp_path / "store/notify").iterdir()) == []


def test_what_a_receiver_never_takes_holds_up_nothing_else(tmp_path, http):
    def status(body):
        return 400 if body.get("attachments") or body.get("test") or "Test" in body.get("title", "") else 200

    http.status = status
    with Camera(
        tmp_path, notify={"urls": [http.apprise], "webhook": http.url, "send_snapshots": True}
    ) as camera:
        camera.service.camera().test_alarm()
        wait_for(lambda: camera.events)
        for count in (3, 6):
            camera.fight()
            wait_for(lambda count=count: len(http.taken) == count)
        wait_for(lambda: not camera.service.camera().status().outputs["notify"].waiting)


def test_the_webhook_hears_the_end_of_a_fight_that_a_kill_cut_off(tmp_path, http, board):
    video = write_video(
        tmp_path / "a.mp4", (frame.bgr() for frame in footage((1, CALM), (40, FIGHT)).frames()), 10
    )
    camera = Camera(tmp_path, notify={"webhook": http.url})
    with fightcam(board, "run", "-c", tmp_path / "fightcam.yaml", "--source", video):
        wait_for(lambda: http.taken and camera.service.store.recent())
    with camera:
        wait_for(lambda: http.taken[-1]["reason"] == "interrupted")
    assert len(set(http.field("id"))) == 1


def test_a_fault_is_told_once_it_lasts_and_when_it_is_over_without_a_flood(tmp_path, http):
    clock = FakeClock()

    def dark_for_a_while(camera):
        camera.service.camera().health.report("too_dark", "Too dark.")
        camera.pass_time(65)
        camera.service.camera().health.report("too_dark", None)
        camera.pass_time(20)

    with Camera(tmp_path, clock=clock, notify={"urls": [http.apprise]}) as camera:
        camera.watch(1)
        camera.service.camera().health.report("too_dark", "Too dark.")
        camera.pass_time(55)
        assert http.taken == []
        wait_for(lambda: http.field("title") == ["door is blind"])
    with Camera(tmp_path, clock=clock, keep_file=True) as camera:
        wait_for(lambda: http.field("title")[1:] == ["door works again"])
        dark_for_a_while(camera)
        assert len(http.taken) == 2
        clock.time += timedelta(minutes=11)
        dark_for_a_while(camera)
        wait_for(lambda: http.field("title")[2:] == ["door is blind", "door works again"])
        (tmp_path / "store").rename(tmp_path / "unplugged")
        camera.pass_time(60)
        wait_for(lambda: http.field("title")[4:] == ["The storage of door has failed"])
    assert http.taken[0]["message"].startswith("Too dark.")


def test_a_camera_left_disarmed_says_so_and_reminds_each_day(tmp_path, http):
    clock = FakeClock()
    with Camera(
        tmp_path, clock=clock, notify={"webhook": http.url}, web={"password": "open sesame"}
    ) as camera:
        camera.service.camera().set_armed(False)
        camera.service.camera().health.report("too_dark", "A closed bar is dark.")
        wait_for(lambda: (tmp_path / "store/notices.json").exists())
        wait_for(lambda: "WARNING: This camera is disarmed" in (tmp_path / "status.txt").read_text())
        camera.pass_time(65)
    for hours, reminders in ((23, 0), (2, 1), (24, 2)):
        clock.time += timedelta(hours=hours)
        with Camera(tmp_path, clock=clock, keep_file=True) as camera:
            camera.watch(40)
            wait_for(lambda reminders=reminders: http.field("event_type") == ["reminder"] * reminders)


def test_the_heartbeat_goes_on_and_its_failure_shows(tmp_path, http):
    with Camera(tmp_path, notify={"heartbeat": http.url}) as camera:
        camera.pass_time(120)
        wait_for(lambda: len(http.taken) > 2)
        http.status = lambda body: 404
        camera.pass_time(60)
        assert TOKEN not in wait_for(lambda: camera.problems.get("heartbeat"))


def test_the_test_alarm_follows_each_address(tmp_path, http, monkeypatch):
    arguments = ["test-alarm", "-c", str(write_config(tmp_path, notify={"urls": [http.apprise]}))]
    result = CliRunner().invoke(cli, arguments)
    assert (result.stdout, http.field("title")) == (
        "Notify: the message was taken by json://\n",
        ["Test alarm: door"],
    )
    http.status = lambda body: 401
    result = CliRunner().invoke(cli, arguments)
    assert result.exit_code and "json:// answers with HTTP status 401" in result.stdout


@pytest.mark.parametrize(
    "notify", [{"urls": [f"nfty://{TOKEN}"]}, {"urls": [f"tgram://{TOKEN}"]}, {"webhook": TOKEN}]
)
def test_a_bad_address_is_refused_without_being_shown(tmp_path, notify):
    errors = command.fightcam("check-config", write_config(tmp_path, notify=notify), status=1).stderr
    assert re.fullmatch(r"error: .*, line \d+: notify\..*\n", errors) and TOKEN not in errors
