"""Real receivers that are slow, limited or refusing, and what each service is asked for."""

import json
import shutil
import threading
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from urllib.parse import parse_qs

import pytest
import requests

from fightcam.config.sections.notify import NotifyConfig
from fightcam.outputs import transports
from fightcam.outputs.messages import Message, Notice
from fightcam.outputs.notifier import Notifier
from fightcam.outputs.routes import routes_of
from fightcam.outputs.transports import AppriseAddress, Failure
from support import command
from support.camera import Camera, write_config
from support.clock import FakeClock, timeline
from support.receivers import ntfy, smtp
from support.waiting import wait_for

pytestmark = pytest.mark.usefixtures("http")

TELEGRAM = "tgram://123456789:abcdefg_hijklmnop"
PUSHOVER = f"pover://{'u' * 30}@{'a' * 30}"


def post(camera, kind, title):
    wait_for(lambda: camera.detector.times_s)
    camera.service._device.shared(Notifier).post_notice(Notice(kind, "door", title, "Details."))


def message(kind):
    return Message(
        kind=kind, subject="", camera="door", title="Title", body="Body", payload={}, link="http://cam/#e/1"
    )


def test_a_server_that_answers_after_five_seconds_gets_a_fight_once(tmp_path, http):
    http.status = lambda body: threading.Event().wait(5) or 200
    with Camera(tmp_path, notify={"urls": [http.ntfy("staff")]}) as camera:
        camera.fight()
        wait_for(lambda: http.taken)
        camera.pass_time(30)
    assert http.tries == 1 and "notify" not in camera.problems


def test_a_message_that_got_no_answer_is_repeated_without_its_picture(tmp_path, http, monkeypatch):
    monkeypatch.setattr(transports, "_ANSWER_S", 1.0)
    http.may_answer.clear()
    with Camera(tmp_path, notify={"urls": [http.apprise], "send_snapshots": True}) as camera:
        camera.fight()
        wait_for(lambda: "does not answer in time" in camera.problems.get("notify", ""))
        monkeypatch.setattr(transports, "_ANSWER_S", 30.0)
        http.may_answer.set()
        wait_for(lambda: "did not confirm" in camera.problems.get("notify_picture", ""))
    assert sorted(len(body["attachments"]) for body in http.taken) == [0, 1]


def test_a_refused_recipient_costs_the_others_nothing(tmp_path, http):
    http.status = lambda body: 403 if body["topic"] == "gone" else 200
    with Camera(tmp_path, notify={"urls": [http.ntfy("staff/gone/owner")]}) as camera:
        camera.fight()
        wait_for(lambda: http.tries > 5)
        assert "a recipient at ntfy:// answers with HTTP status 403" in camera.problems["notify"]
    assert sorted(http.field("topic")) == ["owner", "staff"]


def test_each_mailbox_of_an_address_gets_one_mail(tmp_path):
    with smtp() as (mailto, mails):
        both = mailto.replace("owner@example.org", "owner@example.org,porter@example.org")
        with Camera(tmp_path, notify={"urls": [both]}) as camera:
            camera.fight()
    assert sorted(mail["To"] for mail in mails) == ["owner@example.org", "porter@example.org"]


@pytest.mark.parametrize("retry_after", [None, "7"])
def test_a_limited_address_gets_all_of_eight_alerts_in_order(tmp_path, http, retry_after):
    tries = []

    def status(body):
        taken = [time for time, status in tries if status == 200]
        tries.append((timeline.monotonic(), 429 if taken and timeline.monotonic() - taken[-1] < 3 else 200))
        return tries[-1][1]

    http.status, http.headers = status, {"Retry-After": retry_after} if retry_after else {}
    with Camera(tmp_path, notify={"urls": [http.apprise]}, web={"password": "open sesame"}) as camera:
        fights = [camera.fight() for _ in range(8)]
        camera.pass_time(60)
        wait_for(lambda: len(http.taken) == 8)
    assert [text.rpartition("/")[2] for text in http.field("message")] == [fight.id for fight in fights]
    pauses = [after - time for (time, status), (after, _) in pairwise(tries) if status == 429]
    assert min(pauses) >= float(retry_after or 2)


@pytest.mark.parametrize("status", [500, 503, 404])
def test_a_webhook_that_fails_on_a_fault_still_gets_fights(tmp_path, http, status):
    http.status = lambda body: status if body["event_type"] == "fault" else 200
    with Camera(tmp_path, notify={"webhook": http.url}) as camera:
        post(camera, "fault", "door is blind")
        wait_for(lambda: http.tries > 1)
        camera.fight()
        wait_for(lambda: http.field("event_type") == ["fight_start", "fight_end"])


def test_a_fight_does_not_wait_for_the_answer_to_a_notice(tmp_path, http):
    asked, may_answer = threading.Event(), threading.Event()

    def status(body):
        if body["event_type"] == "fault":
            asked.set()
            may_answer.wait()
        return 200

    http.status = status
    with Camera(tmp_path, notify={"webhook": http.url}) as camera:
        post(camera, "fault", "door is blind")
        wait_for(asked.is_set)
        camera.fight()
        wait_for(lambda: len(http.taken) == 2, timeout_s=20)
        may_answer.set()


def test_after_an_outage_the_last_word_is_the_present_state(tmp_path, http):
    http.status = lambda body: 503
    with Camera(tmp_path, notify={"urls": [http.apprise]}) as camera:
        post(camera, "fault", "door is blind")
        wait_for(lambda: http.tries)
        post(camera, "recovered", "door works again")
        wait_for(lambda: http.tries > 2)
    http.status = lambda body: 200
    with Camera(tmp_path, keep_file=True) as camera:
        wait_for(lambda: http.taken)
    assert http.field("title") == ["door works again (late)"]


def test_what_is_given_up_shows_for_a_day_and_so_does_a_dropped_picture(tmp_path, http):
    clock, http.status = FakeClock(), lambda body: 413 if body["attachments"] or http.taken else 200
    with Camera(tmp_path, clock=clock, notify={"urls": [http.apprise], "send_snapshots": True}) as camera:
        camera.fight()
        camera.fight()
    with Camera(tmp_path, clock=clock, keep_file=True) as camera:
        wait_for(lambda: {"notify", "notify_picture"} <= camera.problems.keys())
        assert (
            '"Possible fight: door" to json:// was given up: it answers with HTTP status 413'
            in camera.problems["notify"]
        )
        assert (
            "without its picture: with one it answers with HTTP status 413"
            in camera.problems["notify_picture"]
        )
        clock.time += timedelta(hours=25)
        wait_for(lambda: not camera.problems)
    assert http.tries == 4


def test_the_outbox_of_version_1_is_delivered_whole(tmp_path, http):
    def keys(**notify):
        return {route.name: route.recipient.partition(".")[0] for route in routes_of(NotifyConfig(**notify))}

    old = keys(urls=["ntfy://ntfy.example/staff/owner"], webhook="http://hook.example/")
    notify = {"urls": [http.ntfy("staff/owner")], "webhook": http.url}
    (tmp_path / "store/notify").mkdir(parents=True)
    for name, key in keys(**notify).items():
        for file in (Path(__file__).parents[1] / "stored/v2/notify").glob(f"{old[name]}-*"):
            shutil.copy(file, tmp_path / "store/notify" / file.name.replace(old[name], key))
    with Camera(tmp_path, notify=notify | {"send_snapshots": True}):
        wait_for(lambda: len(http.taken) == 7)
    hooked = [body["event_type"] for body in http.taken if isinstance(body, dict) and "event_type" in body]
    pictures = [body for body in http.taken if isinstance(body, bytes)]
    texts = {
        (body["topic"], body["title"]) for body in http.taken if isinstance(body, dict) and "topic" in body
    }
    assert hooked == ["fight_start", "fight_end", "recovered"]
    assert [picture[:2] for picture in pictures] == [b"\xff\xd8"] * 2
    assert texts == {("staff", "door works again (late)"), ("owner", "door works again (late)")}
    assert list((tmp_path / "store/notify").iterdir()) == []


@pytest.mark.parametrize("content", ["", "[]", '{"version": 1}', '{"version": 3}'])
def test_a_damaged_or_newer_message_is_left_alone(tmp_path, http, content):
    (tmp_path / "store/notify").mkdir(parents=True)
    (file := tmp_path / "store/notify/0-1.json").write_text(content)
    with Camera(tmp_path, notify={"webhook": http.url}) as camera:
        camera.fight()
    assert len(http.taken) == 2 and file.read_text() == content and not camera.problems


def test_ntfy_rings_for_fights_only_unless_the_address_says_otherwise(tmp_path):
    kinds = ("fight_start", "unanswered", "fault", "recovered", "acknowledged", "digest")
    expected = {"a": [5, 5, 3, 2, 2, 2], "b?priority=high": [4] * 6, "c?priority=urgent": [5] * 6}
    with ntfy(tmp_path) as host:
        for topic, priorities in expected.items():
            for kind in kinds:
                AppriseAddress(f"ntfy://{host}/{topic}").send("", message(kind), False)
            lines = requests.get(f"http://{host}/{topic[0]}/json?poll=1", timeout=30).text.splitlines()
            pushes = [json.loads(line) for line in lines]
            assert [push.get("priority", 3) for push in pushes] == priorities
            assert {push["click"] for push in pushes} == {"http://cam/#e/1"}


@pytest.fixture
def service(http, monkeypatch):
    """Sends Pushover's and Telegram's requests to the stand-in."""
    monkeypatch.setattr("apprise.plugins.pushover.NotifyPushover.notify_url", http.url)
    monkeypatch.setattr("apprise.plugins.telegram.NotifyTelegram.notify_url", f"{http.url}/")
    return http


def test_pushover_and_telegram_are_told_what_is_urgent(service):
    for address in (PUSHOVER, f"{TELEGRAM}/42"):
        for kind in ("fight_start", "fault", "recovered"):
            AppriseAddress(address).send("", message(kind), False)
    pushed = [parse_qs(body.decode()) for body in service.taken[:3]]
    assert [(one["priority"], one["url"]) for one in pushed] == [
        ([p], ["http://cam/#e/1"]) for p in ("1", "0", "-1")
    ]
    assert [body["disable_notification"] for body in service.taken[3:]] == [False, False, True]


def test_each_telegram_chat_is_a_recipient(service):
    address = AppriseAddress(f"{TELEGRAM}/42/43")
    for recipient in address.recipients:
        address.send(recipient, message("fault"), False)
    assert len(address.recipients) == 2 and service.field("chat_id") == [42, 43]


@pytest.mark.parametrize(
    ("status", "kind", "wait_s"), [(401, "refused", 0), (429, "refused", 0), (500, "failed", 5)]
)
def test_pushovers_terms_for_retries_are_kept(service, status, kind, wait_s):
    service.status = lambda body: status
    with pytest.raises(Failure) as failure:
        AppriseAddress(PUSHOVER).send("", message("fault"), False)
    assert (failure.value.kind, failure.value.retry_after_s) == (kind, wait_s)


@pytest.mark.parametrize("escalates", [False, True])
def test_an_address_that_strangers_can_read_is_refused_but_stops_no_camera(tmp_path, http, escalates):
    for address, words in (
        (TELEGRAM, "names no chat"),
        (http.ntfy("a-long-secret-topic"), "example's topic"),
    ):
        notify = {"escalate": {"urls": [address]}} if escalates else {"urls": [address]}
        errors = command.fightcam("check-config", write_config(tmp_path, notify=notify), status=1).stderr
        assert "urls[0]: " in errors and words in errors and "abcdefg" not in errors
    with Camera(tmp_path, notify=notify) as camera:
        camera.edit(detection={"threshold": 0.6})
        wait_for(lambda: list(camera.problems) == ["notify_address"])
        camera.service.camera().test_alarm()
        wait_for(lambda: http.taken)
