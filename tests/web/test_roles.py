"""What staff may do, and the log of who did what."""

import re

import pytest
from playwright.sync_api import expect

from fightcam.evidence import audit
from fightcam.web.access import Access
from fightcam.web.app import create_app
from support.broker import Broker, Subscriber
from support.browsing import press
from support.camera import Camera
from support.page import PASSWORD, STAFF_PASSWORD, logged_in_client
from support.waiting import wait_for

FOR_STAFF = """
GET / /metrics /api/picture /api/thumbnail /api/cameras /api/state /api/events /api/calendar /api/progress
GET /api/events/X /api/events/X/snapshot /api/events/X/clip /api/events/X/playback
PUT /api/snooze /api/events/X/label
POST /api/events/X/acknowledge /api/logout
"""
FOR_THE_OWNER = """
GET /api/settings /api/what-if /api/learning /api/learning/waiting /api/learning/peaks/X/picture
GET /api/walk-test
GET /api/events/X/download /api/events/X/bundle /api/export /api/export/check /api/backup /api/audit
PUT /api/armed /api/settings /api/learning/budget /api/learning/peaks/X/label /api/learning/upload/X
POST /api/test-alarm /api/learning/lesson /api/walk-test /api/cameras
POST /api/discovery /api/discovery/views /api/discovery/picture
DELETE /api/events/X /api/events/X/pictures /api/learning/lesson /api/learning/move /api/learning/peaks/X
DELETE /api/walk-test
"""


def listed(table):
    return {(line.split()[0], path) for line in table.strip().splitlines() for path in line.split()[1:]}


@pytest.fixture
def app(camera):
    return create_app(camera.service, Access(PASSWORD, staff_password=STAFF_PASSWORD))


@pytest.fixture
def staff(app):
    return logged_in_client(app, STAFF_PASSWORD)


def log_of(owner):
    return [(one["role"], one["action"]) for one in reversed(owner.get("/api/audit").json["entries"])]


def test_every_route_is_listed_for_a_role_and_answers_so(app, monkeypatch):
    """The routes' own work is replaced, so that only the guard before them is tried."""
    rules = [rule for rule in app.url_map.iter_rules() if rule.rule != "/login" and rule.endpoint != "static"]
    routes = {
        (method, re.sub("<.*?>", "X", rule.rule))
        for rule in rules
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }
    assert routes == listed(FOR_STAFF) | listed(FOR_THE_OWNER)
    owner, staff = logged_in_client(app), logged_in_client(app, STAFF_PASSWORD)
    for rule in rules:
        monkeypatch.setitem(app.view_functions, rule.endpoint, lambda **_: "done")

    def admitted(client, **options):
        return {
            one
            for one in routes
            if client.open(one[1].replace("X", "1"), method=one[0], **options).text == "done"
        }

    assert (admitted(owner), admitted(staff)) == (routes, listed(FOR_STAFF))
    owners_script, staffs_script = (
        admitted(app.test_client(), auth=("", one)) for one in (PASSWORD, STAFF_PASSWORD)
    )
    assert staffs_script == owners_script & listed(FOR_STAFF) != owners_script


def test_staff_can_only_strengthen_a_mark_and_cannot_disarm_by_snoozing(camera, owner, staff):
    path = f"/api/events/{camera.fight().id}/label"
    for label, status in (
        ("false_alarm", 200),
        (None, 403),
        ("fight", 200),
        ("false_alarm", 403),
        (None, 403),
    ):
        assert staff.put(path, json={"label": label, "confirmed": True}).status_code == status
    assert camera.service.store.recent()[0].label == "fight"
    assert staff.put("/api/snooze", json={"minutes": 241}).status_code == 403
    owner.put("/api/armed", json={"armed": False})
    assert [staff.put("/api/snooze", json={"minutes": one}).json["armed"] for one in (15, 0)] == [
        False,
        False,
    ]


def test_the_log_says_who_did_what_and_leaves_out_what_was_refused(camera, app, owner, staff):
    event = camera.fight().id
    staff.environ_base["REMOTE_ADDR"] = "192.0.2.7"
    staff.put("/api/snooze", json={"minutes": 15})
    staff.put(f"/api/events/{event}/label", json={"label": "fight"})
    staff.delete(f"/api/events/{event}")
    owner.put("/api/armed", json={"armed": False})
    values = owner.get("/api/settings").json["values"]
    owner.put("/api/settings", json={"base": values, "values": values | {"threshold": 0.9}})
    app.test_client().get(f"/api/events/{event}/bundle", auth=("", PASSWORD)).close()
    for path in (f"events/{event}/clip", f"events/{event}/download", "export", "backup"):
        owner.get(f"/api/{path}").close()
    owner.delete(f"/api/events/{event}")
    assert log_of(owner) == [
        ("staff", "snoozed for 15 min"),
        ("staff", f"marked as a fight {event}"),
        ("owner", "disarmed"),
        ("owner", "tuned threshold from 0.7 to 0.9"),
        ("owner", f"downloaded the bundle of {event}"),
        ("owner", f"fetched the clip of {event}"),
        ("owner", f"downloaded the clip of {event}"),
        ("owner", "downloaded all marked clips"),
        ("owner", "downloaded a backup"),
        ("owner", f"deleted the marked fight {event}"),
    ]
    first = owner.get("/api/audit").json["entries"][-1]
    assert (first["address"], first["camera"]) == ("192.0.2.7", "door")


def test_the_log_is_bounded_and_staff_cannot_push_out_the_owners_entries(owner, staff, monkeypatch):
    monkeypatch.setattr(audit, "MAX_ENTRIES", 3)
    owner.put("/api/armed", json={"armed": True})
    for minutes in range(1, 7):
        staff.put("/api/snooze", json={"minutes": minutes})
    assert log_of(owner) == [("owner", "armed"), *(("staff", f"snoozed for {one} min") for one in (4, 5, 6))]


def test_commands_over_mqtt_are_logged_and_outlast_a_restart(tmp_path):
    with Broker(tmp_path / "broker") as broker, Subscriber(broker) as listener:
        with Camera(tmp_path, mqtt=broker.settings | {"allow_commands": True}) as camera:
            wait_for(lambda: listener.last("armed"))
            listener.publish("fightcam/door/threshold/set", "nonsense")
            listener.publish("fightcam/door/armed/set", "OFF")
            wait_for(lambda: not camera.service.camera().status().armed)
        with Camera(tmp_path) as camera:
            assert log_of(logged_in_client(create_app(camera.service, Access(PASSWORD)))) == [
                ("MQTT", "disarmed")
            ]


def test_the_porters_page_offers_only_what_works(browser, camera, check_layout):
    camera.edit("web:", f"web:\n  staff_password: {STAFF_PASSWORD}")
    wait_for(lambda: camera.accepts(STAFF_PASSWORD))
    event = camera.fight()
    with browser.new_context(viewport={"width": 375, "height": 740}) as context:
        page, refused = context.new_page(), []
        page.on("response", lambda response: response.status == 403 and refused.append(response.url))
        page.goto(f"{camera.url}#tune")
        page.get_by_label("Password").fill(STAFF_PASSWORD)
        press(page, "Log in")
        expect(page.locator("nav a:visible")).to_have_text(["Live", "Review"])
        expect(page.locator("#live-view button:visible")).to_have_text(["End snooze", "Snooze"])
        for button in ("Acknowledge", "Snooze", "15 min", "End snooze"):
            press(page, button)
        expect(page.locator("#arming")).to_have_text("Armed.")
        page.goto(f"{camera.url}#event/{event.id}")
        expect(page.locator("#event button:visible")).to_have_text(["Close", "A fight", "False alarm"])
        press(page, "A fight")
        expect(page.get_by_role("button", name="False alarm", exact=True)).to_be_disabled()
        check_layout(page, "staff")
    assert refused == []
