"""Marks and lessons on a running camera."""

import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from fightcam.detection.verifier.head import NO_LOOKS, look_rows
from fightcam.evidence.peak_store import MAX_PEAKS, PeakStore, Uptime
from fightcam.evidence.store import ElapsedTime, EventStore
from fightcam.learning.activity import DAY_S, KEPT_DAYS
from fightcam.learning.peaks import SitePeak
from fightcam.learning.site_model import SiteModel
from fightcam.service import learner
from fightcam.service.camera_site import model_in_force
from fightcam.web.access import Access
from fightcam.web.app import create_app
from support.bar import Bar
from support.browsing import logged_in, press
from support.camera import Camera
from support.page import PASSWORD, logged_in_client
from support.receivers import Http
from support.verifier import HEAD, TOY, brawl_pictures, embedding, write_model
from support.video import write_video
from support.waiting import wait_for


def test_a_mark_is_learnt_live_outlasts_a_restart_and_goes_with_its_event(browser, tmp_path):
    bar = Bar(tmp_path)
    with bar.running(), logged_in(browser, "phone", f"http://127.0.0.1:{bar.port}/") as page:
        assert bar.commotion(2)
        (event,) = bar.store.recent()
        bar.store.mark(event.id, "false_alarm")
        page.get_by_role("link", name="Learn").click()
        expect(page.locator("#model-in-force")).to_contain_text("model.tflite, with no lesson")
        press(page, "Learn from marks")
        expect(page.locator("#before-after tbody tr").first).to_have_text(
            "Marked false alarms that alert, of 1" + "1" + "0"
        )
        assert not bar.commotion(2)
        press(page, "Undo")
        press(page, "Undo it")
        expect(page.locator("#model-in-force")).to_contain_text("no lesson")
        assert bar.commotion(2)
        press(page, "Learn from marks")
        expect(page.locator("#model-in-force")).to_contain_text("from 1 mark")
    with bar.running(), logged_in(browser, "phone", f"http://127.0.0.1:{bar.port}/") as page:
        assert not bar.commotion(2)
        page.goto(f"{page.url}#event/{event.id}")
        press(page, "Delete event")
        press(page, "Delete")
        expect(page.locator("#event")).to_be_hidden()
        assert bar.commotion(2)
    assert event.id not in [peak.event_id for peak in PeakStore(bar.store, "door").peaks(TOY.id)]


def test_a_lesson_is_in_force_from_the_first_frame_however_slow_its_fit(tmp_path, monkeypatch):
    bar = Bar(tmp_path)
    with bar.running():
        assert bar.commotion(2)
    store, (event,) = PeakStore(bar.store, "door"), bar.store.recent()
    bar.store.mark(event.id, "false_alarm")
    store.add_lesson(time.time(), {peak.number: peak.label for peak in store.peaks(TOY.id)})
    make = SiteModel.of
    monkeypatch.setattr(SiteModel, "of", lambda *arguments: time.sleep(1) or make(*arguments))
    with bar.running():
        assert not bar.commotion(2)


def test_after_a_change_of_embedder_marks_with_clips_teach_again_and_the_rest_are_counted(
    browser, tmp_path, check_layout
):
    bar = Bar(tmp_path)
    with bar.running():
        assert bar.commotion(2) and not bar.commotion(0.5)
        bar.camera.service.camera().write_peaks()
        store, (event,) = PeakStore(bar.store, "door"), bar.store.recent()
        bar.store.mark(event.id, "false_alarm")
        store.mark(max(peak.number for peak in store.peaks(TOY.id)), "fight")
        store.add_lesson(time.time(), {peak.number: peak.label for peak in store.peaks(TOY.id)})
    other, bar.network.margin = TOY.model_copy(update={"side": 32}), 2
    write_model(tmp_path / "model.tflite", replace(HEAD, embedder=other))
    with bar.running(), logged_in(browser, "phone", f"http://127.0.0.1:{bar.port}/") as page:
        (again,) = wait_for(lambda: store.peaks(other.id))
        assert (again.event_id, again.label, again.counts) == (event.id, "false_alarm", False)
        page.get_by_role("link", name="Learn").click()
        expect(page.locator("#model-in-force")).to_contain_text("from 1 mark")
        expect(page.locator("#older-marks")).to_contain_text("1 mark can no longer teach")
        check_layout(page, "older-marks")
        assert not bar.commotion(2)
    assert [peak.label for peak in store.peaks(TOY.id)] == ["fight"]


def test_a_missed_fight_is_taught_from_a_near_miss_or_a_clip(browser, tmp_path, check_layout):
    bar, clip = Bar(tmp_path), write_video(tmp_path / "missed.mp4", brawl_pictures(), 10)
    with bar.running(), logged_in(browser, "phone", f"http://127.0.0.1:{bar.port}/") as page:
        assert not bar.commotion(0.5)
        bar.camera.edit(privacy={"masks": [[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]]})
        page.get_by_role("link", name="Learn").click()
        address = page.locator("#near-misses img").get_attribute("src")
        picture = cv2.imdecode(
            np.frombuffer(page.request.get(address).body(), np.uint8), cv2.IMREAD_GRAYSCALE
        )
        assert picture[:, 330:470].max() < 16 and picture[:, 170:310].mean() > 60
        press(page, "A fight")
        press(page, "Learn from marks")
        expect(page.locator("#model-in-force")).to_contain_text("from 1 mark")
        check_layout(page, "learn")
        assert bar.commotion(0.5) and not bar.commotion(-3)

        for name, content, words in (
            ("empty.mp4", b"", "The clip is empty"),
            ("a.mp4", b"text" * 99, "The clip: not a video"),
            ("b.mp4", bytes(200_000), "The clip: "),
        ):
            page.locator("#upload").set_input_files(
                {"name": name, "mimeType": "video/mp4", "buffer": content}
            )
            expect(page.locator("#toast")).to_contain_text(words)
        assert clip.stat().st_size > 240_000
        page.locator("#upload").set_input_files(clip)
        expect(page.locator("#near-misses")).to_contain_text("Uploaded missed.mp4")
        expect(page.locator("#upload-state")).to_have_text("missed.mp4 is marked as a fight.")
        press(page, "Learn from marks")
        expect(page.locator("#model-in-force")).to_contain_text("from 2 marks")
        assert bar.commotion(-3)

        press(page, "Clear mark")
        expect(page.locator("#model-in-force")).to_contain_text("from 1 mark")
        upload = page.locator("#near-misses li", has_text="missed.mp4")
        for answer, left in (("Cancel", 1), ("Delete it", 0)):
            page.wait_for_timeout(510)
            upload.get_by_role("button", name="Delete").click()
            press(page, answer)
            expect(upload).to_have_count(left)
        expect(page.locator("#model-in-force")).to_contain_text("from 0 marks")
        assert not bar.commotion(-3)


def test_a_taught_fight_alerts_again_after_its_own_alert_a_restart_a_refit_and_a_rename(browser, tmp_path):
    bar, clip = Bar(tmp_path), write_video(tmp_path / "missed.mp4", brawl_pictures(), 10)
    with bar.running(), logged_in(browser, "phone", f"http://127.0.0.1:{bar.port}/") as page:
        assert not bar.commotion(0.5)  # an unmarked near miss of the same fight
        page.get_by_role("link", name="Learn").click()
        page.locator("#upload").set_input_files(clip)
        press(page, "Learn from marks")
        expect(page.locator("#before-after tbody tr").nth(1)).to_have_text(
            "Marked fights caught, of 1" + "0" + "1"
        )
        assert bar.commotion(0.5)
    with bar.running():
        assert bar.commotion(0.5)
        (tmp_path / "model.tflite").rename(tmp_path / "away")
        bar.camera.service.learner.refresh()
        assert bar.commotion(0.5) and "lesson" not in bar.camera.problems
        (tmp_path / "away").rename(tmp_path / "model.tflite")
        bar.camera.edit(name="gate")
        wait_for(PeakStore(bar.store, "gate").lessons)
        bar.camera.service.learner.refresh()
        assert bar.commotion(0.5)


def test_other_alerts_are_those_without_a_mark(tmp_path):
    bar = Bar(tmp_path)
    with bar.running():
        assert bar.commotion(2) and bar.commotion(2)
        bar.store.mark(bar.store.recent()[0].id, "false_alarm")
        counts = (
            logged_in_client(create_app(bar.camera.service, Access(PASSWORD)))
            .get("/api/learning")
            .json["after"]
        )
    assert (counts["false_alarms"], counts["unmarked"]) == (1, 1)


def test_review_leads_to_the_camera_with_marks_and_one_cameras_failure_spares_the_rest(
    browser, tmp_path, monkeypatch, check_layout
):
    def failing_at_the_door(camera, store):
        return 1 / 0 if camera.config.name == "door" else model_in_force(camera, store)

    monkeypatch.setattr(learner, "model_in_force", failing_at_the_door)
    cameras = {name: {"camera": {"source": f"rtsp://{name}"}} for name in ("door", "yard")}
    bar = Bar(tmp_path, name="site", cameras=cameras)
    with bar.running(), logged_in(browser, "phone", f"http://127.0.0.1:{bar.port}/") as page:
        for name in cameras:
            missed = SitePeak(0, 0.6, look_rows(embedding(0.5)[None]), label="fight")
            PeakStore(bar.store, name).add(TOY.id, [(missed, None)], Uptime())
        PeakStore(bar.store, "door").add_lesson(0, {1: "fight"})
        page.get_by_role("link", name="Review").click()
        expect(page.locator("#marks-waiting")).to_have_text("yard can learn from 1 new mark")
        check_layout(page, "marks-waiting")
        page.locator("#marks-waiting a").click()
        expect(page.locator("#learn-camera")).to_have_value("yard")
        press(page, "Learn from marks")
        expect(page.locator("#model-in-force")).to_contain_text("from 1 mark")
        assert bar.commotion(0.5) and {event.camera for event in bar.camera.events} == {"yard"}
        page.locator("#learn-camera").select_option("door")
        expect(page.locator("#faults")).to_contain_text("Unexpected ZeroDivisionError")
        check_layout(page, "learn-picker")


def test_peaks_are_bounded_and_expire_unless_marked(tmp_path):
    events = EventStore(tmp_path, tmp_path)
    events.open(lambda _: 0)
    store = PeakStore(events, "door")
    peaks = [(SitePeak(0, score, NO_LOOKS), None) for score in np.linspace(0.5, 0.9, 2 * MAX_PEAKS)]
    store.add(TOY.id, peaks, Uptime(3600))
    store.mark(1, "fight")
    store.prune(30)
    kept = sorted(peak.score for peak in store.peaks(TOY.id))
    assert kept == [0.5, *(peak.score for peak, _ in peaks[-MAX_PEAKS:])]
    assert (store.watched_s(TOY.id), store.watched_s("another"), store.peaks("another")) == (3600, 0, [])
    events.add_elapsed_time(ElapsedTime(KEPT_DAYS * DAY_S, None))
    store.prune(30)
    assert [(peak.label, peak.counts) for peak in store.peaks(TOY.id)] == [("fight", False)]
    assert store.watched_s(TOY.id) == 0


@pytest.mark.parametrize("wanted", [True, False])
def test_the_weekly_digest_is_sent_once_and_only_if_wanted(tmp_path, monkeypatch, wanted):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(learner, "_AGAIN_S", 0.1)
    with Http() as http, Camera(tmp_path, notify={"webhook": http.url, "weekly_digest": wanted}) as camera:
        first, _ = camera.fight(), camera.fight()
        camera.service.camera().write_peaks()
        camera.service.store.mark(first.id, "fight")
        store = PeakStore(camera.service.store, "door")
        store.add(TOY.id, [], Uptime(100 * 3600, 2 * 3600, 60 * 3600))
        camera.service.store.add_elapsed_time(ElapsedTime(7 * DAY_S, None))
        wait_for(lambda: store.week()[0] < DAY_S)
        camera.watch(100)
    digests = [body["message"] for body in http.taken if body["event_type"] == "digest"]
    lines = (
        "The week at door. Alerts in 7 days: 2.",
        "Marked as fights: 1. As false alarms: 0.",
        "Hours blind: 2.0. Disarmed: 60.0. Not running: 6.0.",
        "Awaiting review: 1 of these alerts, and 0 near misses.",
    )
    assert digests == ["\n".join(lines)] * wanted
