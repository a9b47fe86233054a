"""On a phone: the page never looks better than the camera is, and never loses or invents a change."""

import re
import signal
import time
from datetime import UTC, datetime
from itertools import count

import pytest
from playwright.sync_api import expect

from fightcam.config.loader import load_config
from fightcam.evidence.event_media import EventMedia
from fightcam.sources.file import read_video
from support.broker import Broker
from support.browsing import double_tap, log_in, logged_in, press, stroke
from support.camera import write_config
from support.gpio import FakeBoard
from support.history import add_events
from support.page import PASSWORD, listening
from support.process import fightcam
from support.waiting import free_port, wait_for


def tune(page):
    page.get_by_role("link", name="Tune").click()
    expect(page.locator("#threshold")).to_have_value("0.70")


def draw_mask(page, left=0.1, screen="phone"):
    press(page, "Add privacy mask")
    stroke(page, screen, (left, 0.2), (left + 0.1, 0.3), (left + 0.2, 0.5))


def test_a_stopped_process_is_not_shown_as_live(browser, tmp_path):
    web = {"host": "127.0.0.1", "port": free_port(), "password": PASSWORD}
    config = write_config(tmp_path, camera={"source": "demo"}, gpio={"pin": 17}, web=web)
    with fightcam(FakeBoard(tmp_path / "dev"), "run", "--config", config) as process:
        wait_for(lambda: listening(web["port"]))
        with logged_in(browser, "phone", f"http://127.0.0.1:{web['port']}/") as page:
            notice = page.locator("#live-view .no-picture")
            expect(notice).to_be_hidden()
            process.send_signal(signal.SIGSTOP)
            expect(notice).to_contain_text("Not live: no new picture for 2 s.")
            expect(page.locator("#status")).to_have_text("No connection")
            expect(notice).to_contain_text("Not live")  # so no request has run out of time yet
            process.send_signal(signal.SIGCONT)
            expect(notice).to_be_hidden()


def test_faults_are_on_the_first_screen_and_a_test_says_what_became_of_it(
    page, camera, tmp_path, check_layout
):
    press(page, "Disarm")
    for place in ("#faults", "#live-view .on-picture"):
        expect(page.locator(place)).to_contain_text("No alert output is set")
        page.evaluate("scrollTo(0, 0)")
        expect(page.locator(place)).to_be_in_viewport()
    check_layout(page, "no-output")
    broker = Broker(tmp_path / "broker")
    camera.edit("mqtt:", f"mqtt:\n  host: 127.0.0.1\n  port: {broker.port}")
    expect(page.locator("#faults")).to_contain_text("cannot be reached")
    press(page, "Test alarm")
    press(page, "Raise it")
    expect(page.locator("#test-outcome .bad")).to_contain_text("MQTT: ")
    with broker:
        expect(page.locator("#faults")).to_be_hidden()
        press(page, "Test alarm")
        press(page, "Raise it")
        expect(page.locator("#test-outcome .good")).to_contain_text("were confirmed")


def test_a_double_tap_does_what_one_tap_does(page, camera):
    event = camera.fight()
    double_tap(page, page.locator("#disarm"))
    expect(page.locator("#status")).to_have_text("Disarmed")
    page.goto(f"{camera.url}#event/{event.id}")
    page.wait_for_timeout(500)
    double_tap(page, page.get_by_role("button", name="A fight"))
    page.wait_for_timeout(500)
    assert camera.service.store.get(event.id).label == "fight" and not camera.service.camera().status().armed


def test_an_old_event_is_found_in_a_few_taps_and_back_returns_to_it(page, camera, check_layout):
    camera.zone = "w" * 64
    starts = add_events(camera.service.store, 2000, datetime(2026, 3, 1, tzinfo=UTC))
    old = camera.service.config
    camera.edit("storage:", "arming: {timezone: UTC}\nstorage:")
    wait_for(lambda: camera.service.config is not old)
    newest = camera.fight()
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_role("option", name="Mar 2, 2026 (144)")).to_be_attached()
    check_layout(page, "long-names")
    page.get_by_label("Day").select_option("2026-03-02")
    page.get_by_role("textbox", name="Up to").fill("12:00")
    first = page.locator("#events button").first
    expect(first).to_contain_text("Mar 2, 2026, 12:00:00")
    page.locator("[name=source]").select_option("yard")
    expect(first).to_contain_text("Mar 2, 2026, 11:50:00")
    check_layout(page, "filters")
    first.click()
    expect(page).to_have_url(f"{camera.url}#event/{starts[215].id}")
    expect(page.locator("#event")).to_be_visible()
    page.go_back()
    expect(page.locator("#event")).to_be_hidden()
    expect(first).to_contain_text("Mar 2, 2026, 11:50:00")

    page.goto(f"{camera.url}#event/{newest.id}")
    wait_for(lambda: page.locator("video").evaluate("video => video.textTracks[0].cues.length"))
    assert page.locator("video").evaluate("video => video.textTracks[0].cues[0].text").startswith("door ")
    check_layout(page, "long-event")
    with page.expect_download() as download:
        press(page, "Download bundle")
    assert download.value.suggested_filename == f"door_{newest.start.time:%Y-%m-%d_%H-%M-%S}.zip"
    press(page, "Delete event")
    press(page, "Delete")
    expect(page.locator("#event")).to_be_hidden()
    assert camera.service.store.get(newest.id) is None


def test_a_list_has_no_gap_after_a_spell_offline_and_a_refused_export_says_so(page, camera):
    event, cards = camera.fight(), page.locator("#events button")
    camera.service.store.mark(event.id, "fight")
    page.get_by_role("link", name="Review").click()
    expect(cards).to_have_count(1)
    page.context.set_offline(True)
    expect(page.locator("#review-note")).to_have_text("The camera does not answer.")
    add_events(camera.service.store, 60, datetime(2026, 3, 1, tzinfo=UTC))
    page.context.set_offline(False)
    expect(cards).to_have_count(61)
    expect(page.locator("#review-note")).to_be_empty()

    page.route("**/api/export/check", lambda route: (event.clip.unlink(), route.continue_()))
    press(page, "Export 1 marked clip")
    expect(page.locator("#toast")).to_have_text("No marked event has a clip.")
    expect(cards.last).to_contain_text("clip missing")


def test_nothing_appears_under_the_finger_and_a_wrong_threshold_is_refused(page, camera, check_layout):
    tune(page)
    before = page.locator("#save").bounding_box()
    page.get_by_role("slider").evaluate("one => { one.value = 3; one.dispatchEvent(new Event('input')) }")
    assert page.locator("#save").bounding_box() == before
    check_layout(page, "save-card")
    for typed in ("100", "1.5", "1"):
        page.locator("#threshold").clear()
        page.locator("#threshold").press_sequentially(typed)
        page.locator("#threshold").blur()
        expect(page.locator("#save-state")).to_contain_text("must be above 0 and below 1")
        expect(page.locator("#save")).to_be_disabled()
    page.locator("#threshold").fill("0.6")
    press(page, "Save")
    wait_for(lambda: camera.service.camera().status().threshold == 0.6)


def test_a_hand_edit_is_merged_and_is_replaced_only_on_purpose(page, camera):
    tune(page)
    draw_mask(page)
    camera.edit("threshold: 0.7", "threshold: 0.9")
    press(page, "Save")
    expect(page.locator("#threshold")).to_have_value("0.90")
    assert len(camera.service.config.privacy.masks) == 1

    page.locator("#threshold").fill("0.5")
    camera.edit("threshold: 0.9", "threshold: 0.8")
    press(page, "Save")
    expect(page.locator("#save-state")).to_contain_text("the threshold has been changed elsewhere")
    assert load_config(camera.path).detection.threshold == 0.8
    press(page, "Replace it")
    wait_for(lambda: camera.service.camera().status().threshold == 0.5)

    camera.edit("release_s", "relaese_s")
    expect(page.locator("#save-state")).to_contain_text("these are not its settings")
    camera.edit("relaese_s", "release_s")
    expect(page.locator("#save-state")).to_have_text("These are the settings in fightcam.yaml.")


def test_a_shape_drawn_during_a_slow_save_or_before_a_restart_is_kept(page, camera):
    held, prompts = [], []
    page.on("dialog", lambda dialog: (prompts.append(dialog), dialog.dismiss()))
    tune(page)
    page.route(
        "**/api/settings",
        lambda route: held.append(route) if route.request.method == "PUT" else route.continue_(),
    )
    draw_mask(page)
    press(page, "Save")
    draw_mask(page, 0.5)
    held.pop().continue_()
    page.unroute("**/api/settings")
    expect(page.locator("#save-state")).to_have_text("You have unsaved changes.")

    camera.edit("host: 127.0.0.1", "host: 127.0.0.1\n  url: http://door.example/")  # it ends all sessions
    expect(page.locator("#log-in-again")).to_be_visible()
    log_in(page)
    press(page, "Save")
    wait_for(lambda: len(camera.service.config.privacy.masks) == 2)
    assert prompts == []


@pytest.mark.parametrize("screen", ["phone", "sideways"])
def test_drawing_starts_on_the_screen(page, check_layout):
    tune(page)
    page.evaluate("scrollTo(0, 2000)")
    press(page, "Add zone")
    expect(page.locator("#drawing")).to_be_in_viewport(ratio=0.99)
    check_layout(page, "drawing")


@pytest.mark.parametrize("screen", ["desktop"])
def test_a_shape_is_drawn_and_renamed_by_keyboard(page, camera):
    tune(page)
    page.get_by_role("button", name="Add zone").focus()
    for key in ("Enter", "Enter", "Shift+ArrowLeft", "Space", "ArrowUp", "Space", "Delete"):
        page.keyboard.press(key)
    press(page, "Save")
    wait_for(
        lambda: camera.service.config.detection.zones == {"zone-1": ((0.3, 0.39), (0.5, 0.6), (0.3, 0.6))}
    )
    camera.edit("    zone-1:", "    # by the till\n    zone-1:")
    before = camera.path.read_text()
    expect(page.locator("#save")).to_be_disabled()
    page.get_by_label("Zone name").fill("till")
    press(page, "Save")
    wait_for(lambda: camera.path.read_text() == before.replace("zone-1", "till"))


def test_a_double_tap_on_save_or_a_second_hand_edit_is_never_overwritten_unread(page, camera):
    tune(page)
    page.locator("#threshold").fill("0.5")
    camera.edit("threshold: 0.7", "threshold: 0.8")
    double_tap(page, page.locator("#save"))
    expect(page.locator("#confirm")).to_contain_text("the threshold has been changed elsewhere")
    camera.edit("threshold: 0.8", "threshold: 0.9")
    with page.expect_response(lambda reply: reply.status == 412):
        press(page, "Replace it")
    press(page, "Cancel")
    assert load_config(camera.path).detection.threshold == 0.9


def test_the_files_own_threshold_can_be_put_back_over_one_from_mqtt(page, camera):
    camera.edit("mqtt:\n", f"mqtt:\n  host: 127.0.0.1\n  port: {free_port()}\n  allow_commands: true\n")
    door = camera.service.camera()
    wait_for(lambda: door.config.mqtt.allow_commands)
    door._run_command("threshold", "0.99")
    tune(page)
    expect(page.locator("#threshold-note")).to_contain_text("0.99")
    page.locator("#threshold").fill("0.7")
    press(page, "Save")
    wait_for(lambda: door.status().threshold == 0.7)


def test_a_new_mask_reaches_open_pictures_and_a_masked_clip_plays_and_seeks(page, camera):
    def corner(selector):
        script = """async (one) => {
            if (one.readyState === 1 || one.currentTime === 0) one.currentTime = 1;
            if (!(one.naturalWidth || one.readyState > 1)) return null;
            const context = new OffscreenCanvas(320, 240).getContext("2d");
            context.drawImage(one, 0, 0, 320, 240);
            return context.getImageData(40, 150, 1, 1).data[0] > 16 ? "shown" : "black";
        }"""
        return page.locator(selector).evaluate(script)

    event = camera.fight()
    page.goto(f"{camera.url}#event/{event.id}")
    wait_for(lambda: corner("#events img") == corner("#event video") == "shown")
    camera.edit("storage:", "privacy: {masks: [[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]]}\nstorage:")
    wait_for(lambda: corner("#events img") == corner("#event video") == "black")
    video = page.locator("#event video")
    length_s = list(read_video(event.clip))[-1].time_s
    assert video.evaluate("video => video.seekable.end(0)") == pytest.approx(length_s, abs=0.3)


def test_a_slow_download_shows_its_progress_blocks_nothing_and_ends_with_its_dialog(
    page, camera, monkeypatch
):
    event, drawn = camera.fight(), []
    frame = next(read_video(event.clip))

    def endless(media):
        for step in count():
            drawn.append(time.monotonic())
            time.sleep(0.02)
            yield frame.bgr(), step / 4

    monkeypatch.setattr(EventMedia, "pictures", endless)
    page.goto(f"{camera.url}#event/{event.id}")
    for name in ("Download clip", "Download bundle"):
        press(page, name)
        expect(page.locator("#downloading")).to_contain_text(re.compile(rf"{name}: \d+%"))
    page.locator("#downloading button").first.click()
    expect(page.locator("#downloading li")).to_have_count(1)
    press(page, "Close")
    wait_for(lambda: time.monotonic() - drawn[-1] > 1)


def test_back_a_network_cut_and_another_view_leave_the_page_true(page, camera):
    camera.fight()
    page.route("**/snapshot*", lambda route: route.abort())
    page.locator("#test").scroll_into_view_if_needed()
    assert page.evaluate("scrollY")
    tune(page)
    assert not page.evaluate("scrollY")
    page.get_by_role("link", name="Review").click()
    expect(page.locator("#events")).to_contain_text("No picture")
    page.unroute("**/snapshot*")
    wait_for(lambda: page.evaluate("document.querySelector('#events img')?.naturalWidth"))
    mark = page.locator("[name=mark]")
    mark.focus()
    mark.select_option("fight")
    expect(page.locator("#review-note")).to_contain_text("no events that match")
    page.go_back()
    expect(mark).to_have_value("")


def test_long_names_and_faults_are_shown_whole(page, camera, check_layout):
    names = [f"the-corridor-outside-the-kitchen-on-the-second-floor-{side}" for side in ("east", "west")]
    camera.edit("storage:", f"cameras:\n  {names[0]}:\n  {names[1]}: {{camera: {{source: demo}}}}\nstorage:")
    wait_for(lambda: list(camera.service.cameras) == names)
    for address, selector in (
        ("#overview", "#cameras h2, #cameras .problem"),
        ("#tune", "#name, #tune-view .on-picture"),
    ):
        page.goto(camera.url + address)
        expect(page.locator(selector).last).to_contain_text("No alert output")
        whole = (
            "all => all.every((e) => e.scrollWidth <= e.clientWidth && e.scrollHeight < e.clientHeight + 3)"
        )
        assert page.locator(selector).evaluate_all(whole)
        check_layout(page, f"long-{address[1:]}")
