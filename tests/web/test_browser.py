"""The owner's main flows in headless Chromium, on a phone and on a computer."""

import re
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

from fightcam.config.loader import load_config
from support.browsing import brightness, press, stroke
from support.page import MODEL_THRESHOLD, PASSWORD
from support.waiting import wait_for

MARKUP = '<img src=x onerror="alert(1)">'


@pytest.fixture(params=["phone", "desktop"])
def screen(request):
    return request.param


def test_watching_arming_and_testing(page, camera, check_layout):
    wait_for(lambda: brightness(page, "#live-picture", 0.1, 0.7) > 60)
    camera.queue(*[0.9] * 5000)
    expect(page.locator("#status")).to_have_text("Fight")
    expect(page.locator("#score")).to_have_text("0.90")
    check_layout(page, "live")

    press(page, "Disarm")
    expect(page.locator("#status")).to_have_text("Disarmed")
    assert not camera.service.camera().status().armed
    press(page, "Test alarm")
    check_layout(page, "test-alarm")
    press(page, "Raise it")
    wait_for(lambda: camera.service.camera().status().events["test"] == 1)
    press(page, "Arm")
    wait_for(lambda: camera.service.camera().status().armed)

    camera.unplugged = True
    expect(page.locator("#problems")).to_contain_text("The test camera is unplugged.")
    expect(page.locator("#live-view .no-picture")).to_have_text("There is no picture from the camera.")
    page.context.set_offline(True)
    expect(page.locator("#status")).to_have_text("No connection")
    check_layout(page, "offline")
    page.context.set_offline(False)

    press(page, "Log out")
    page.locator("#password").fill("wrong")
    press(page, "Log in")
    expect(page.get_by_role("alert")).to_have_text("That is not the password.")
    check_layout(page, "login")


def test_tuning(page, camera, screen, check_layout):
    camera.play(*[0.6] * 5, *[0.1] * 15, *[0.45] * 5, 0.1)
    page.get_by_role("link", name="Tune").click()
    expect(page.locator("#what-if")).to_contain_text("0 alerts")
    page.get_by_label("Threshold", exact=True).fill("0.4")
    expect(page.locator("#what-if")).to_contain_text("2 alerts")
    page.get_by_role("slider").fill("0")  # even odds
    expect(page.locator("#threshold")).to_have_value("0.50")
    expect(page.locator("#what-if")).to_contain_text("1 alert.")

    press(page, "Add zone")
    for corner in ((0.3, 0.4), (0.7, 0.4), (0.5, 0.9), (0.3, 0.4)):
        stroke(page, screen, corner)
    stroke(page, screen, (0.5, 0.9), (0.6, 0.9), (0.8, 0.9))  # move a corner
    stroke(page, screen, (0.55, 0.65), (0.4, 0.8), (0.3, 0.9))  # pull a new one out of an edge
    page.get_by_label("Zone name").fill(MARKUP)
    press(page, "Add privacy mask")
    stroke(page, screen, (0.01, 0.6), (0.1, 0.7), (0.2, 0.8))
    press(page, "Add ignore mask")
    stroke(page, screen, (0.6, 0.1), (0.7, 0.2), (0.9, 0.3))
    stroke(page, screen, (0.75, 0.2), (0.85, 0.2), (0.95, 0.2))  # move it up against the edge
    check_layout(page, "tune")
    assert camera.service.camera().status().rules.threshold == 0.7
    press(page, "Save")
    expect(page.locator("#toast")).to_have_text("Saved and applied.")

    config = load_config(camera.path)
    assert camera.service.config == config
    assert camera.service.camera().status().rules.threshold == 0.5
    assert "threshold: 0.5  # quiet enough" in camera.path.read_text()
    drawn = [config.detection.zones[MARKUP], *config.privacy.masks, *config.detection.ignore]
    wanted = [
        [(0.3, 0.4), (0.7, 0.4), (0.8, 0.9), (0.3, 0.9)],
        [(0, 0.6), (0.2, 0.6), (0.2, 0.8), (0, 0.8)],
        [(0.7, 0.1), (1, 0.1), (1, 0.3), (0.7, 0.3)],
    ]
    np.testing.assert_allclose(drawn, wanted, atol=0.01)
    expect(page.locator("#drawing text")).to_contain_text(MARKUP[:20])
    wait_for(lambda: brightness(page, "#tune-picture", 0.1, 0.7) < 8)

    camera.edit("threshold: 0.5", "threshold: 0.65")
    expect(page.locator("#threshold")).to_have_value("0.65")
    page.get_by_role("button", name="Use the model's threshold").click()
    page.get_by_role("button", name="Remove").first.click()
    press(page, "Save")
    wait_for(lambda: camera.service.config.detection.threshold is None)
    assert camera.service.camera().status().rules.threshold == MODEL_THRESHOLD
    assert camera.service.config.detection.zones == {}


def test_reviewing(page, camera, check_layout):
    camera.zone = MARKUP
    first = camera.fight()
    page.get_by_role("link", name="Review").click()
    cards = page.locator("#events button")
    expect(cards).to_have_count(1)
    second = camera.fight()
    expect(cards).to_have_count(2)
    expect(cards.last).to_contain_text(MARKUP)

    for card, mark in ((cards.last, "A fight"), (cards.first, "False alarm")):
        page.wait_for_timeout(500)
        card.click()
        video = page.locator("video")
        video.evaluate("video => video.play()")
        wait_for(lambda video=video: video.evaluate("video => video.currentTime > 0 && video.videoWidth"))
        expect(page.locator("#event-trace")).to_be_visible()
        press(page, mark)
        expect(page.get_by_role("button", name=mark, exact=True)).to_have_attribute("aria-pressed", "true")
        check_layout(page, "event")
        press(page, "Close")
    check_layout(page, "review")

    with page.expect_download() as download:
        press(page, "Export 2 marked clips")
    assert download.value.suggested_filename == "door-marked.zip"
    names = zipfile.ZipFile(download.value.path()).namelist()
    assert sorted(names) == [f"fight/{first.id}.mp4", f"normal/{second.id}.mp4"]
    page.get_by_label("Show").select_option("fight")
    expect(cards).to_have_count(1)
    page.get_by_label("Show").select_option("unmarked")
    expect(page.locator("#review-note")).to_contain_text("no events")


def test_a_site_opens_on_its_overview_and_each_camera_has_its_own_controls(page, camera, check_layout):
    camera.edit("storage:", "cameras:\n  door:\n  yard: {camera: {source: demo}}\nstorage:")
    wait_for(lambda: "yard" in camera.service.cameras)
    page.goto(camera.url)
    door, yard = (page.locator("#cameras li", has_text=name) for name in ("door", "yard"))
    expect(yard.locator(".no-picture")).to_be_hidden()
    camera.service.camera("door").health.report("covered", "The lens is covered.")
    camera.service.camera("yard").test_alarm()
    expect(door).to_contain_text("The lens is covered.")
    expect(yard.locator(".pill")).to_have_text("Test alarm")
    check_layout(page, "overview")
    press(page, "Acknowledge")
    wait_for(lambda: camera.service.store.recent()[0].acknowledged)

    yard.get_by_role("link").click()
    expect(page.locator("#name")).to_have_text("yard")
    press(page, "Snooze")
    press(page, "15 min")
    expect(page.locator("#status")).to_have_text("Snoozed")
    page.get_by_role("link", name="Cameras").click()
    expect(page.locator("#status")).to_have_text("1 of 2 snoozed")
    check_layout(page, "snoozed")
    page.get_by_role("link", name="Live", exact=True).click()
    press(page, "Arm")
    press(page, "Disarm")
    expect(page.locator("#left-disarmed")).to_have_text("Disarmed, with no schedule to arm it again: yard")
    check_layout(page, "disarmed")
    assert camera.service.camera("door").status().armed


def test_the_link_in_a_message_opens_its_event_after_logging_in(page, camera, check_layout):
    event = camera.fight()
    press(page, "Log out")
    expect(page.locator("#password")).to_be_visible()
    page.goto(f"{camera.url}#event/{event.id}")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Log in")
    expect(page.locator("#event video")).to_have_attribute("src", f"api/events/{event.id}/clip")
    expect(page.locator("#event button:visible").nth(1)).to_have_text("Acknowledge")  # after Close
    check_layout(page, "linked-event")
    page.locator("#event-acknowledge").click()
    expect(page.locator("#event-facts")).to_contain_text("acknowledged at")
    expect(page.locator("#event-acknowledge")).to_be_hidden()
    press(page, "Close")
    expect(page.locator("#unanswered")).to_be_hidden()
    expect(page).to_have_url(f"{camera.url}#review")


def test_an_alert_without_a_recording_opens_on_the_live_picture(page, camera, check_layout):
    camera.edit("enabled: true", "enabled: false")
    wait_for(lambda: not camera.service.camera().config.records)
    camera.play(*[0.9] * 30, *[0.1] * 30)
    page.locator("#unanswered a").click()
    wait_for(lambda: page.locator("#event-now img").evaluate("image => image.naturalWidth"))
    check_layout(page, "event-now")


def test_every_view_shows_an_unanswered_fight_and_can_sound_for_it(page, camera, check_layout):
    page.evaluate("""() => {
        window.sounding = 0;
        for (const [name, step] of [["start", 1], ["stop", -1]]) {
            const real = OscillatorNode.prototype[name];
            OscillatorNode.prototype[name] = function () { real.call(this); window.sounding += step; };
        }
    }""")
    camera.zone = MARKUP
    first, second = camera.fight(), camera.fight()
    rows = page.locator("#unanswered li")
    for view in ("tune", "review", "learn", "live"):
        page.locator(f'nav a[href="#{view}"]').click()
        expect(rows).to_have_count(2)
        expect(rows.first).to_be_in_viewport()
    expect(rows.first).to_contain_text(re.compile(rf"door, {re.escape(MARKUP)} at \d+:\d\d:\d\d"))
    check_layout(page, "unanswered")
    assert not page.evaluate("sounding")
    press(page, "Sound an alarm in this browser")
    wait_for(lambda: page.evaluate("sounding"))
    expect(page.locator("#unanswered p")).to_be_empty()

    rows.last.get_by_role("button").click()
    expect(rows).to_have_count(1)
    expect(rows.get_by_role("link")).to_have_attribute("href", f"#event/{second.id}")
    assert camera.service.store.get(first.id).acknowledged and page.evaluate("sounding")
    press(page, "Acknowledge")
    wait_for(lambda: not page.evaluate("sounding"))
