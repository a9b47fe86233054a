"""The running camera and its page, with the real motion stage and a network that does as the test says."""

import time
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from fightcam.detection.verifier.head import NO_LOOKS
from fightcam.evidence.peak_store import KEPT_DAYS, MAX_PEAKS, PeakStore, StoredPeak, Uptime
from fightcam.evidence.store import ElapsedTime, EventStore
from fightcam.frames import Frame
from fightcam.service import learner
from fightcam.service.site_model import SiteModel
from fightcam.sources.live import Source
from fightcam.web.server import PageServer
from support.browsing import logged_in, press
from support.camera import Camera
from support.clock import timeline
from support.page import PASSWORD, listening
from support.receivers import Http
from support.verifier import HEAD, TOY, FakeNetwork, brawl_pictures, write_model
from support.video import write_video
from support.waiting import free_port, wait_for

DAY_S = 86400


class Bar:
    """Ten frames to a second of its own, played fast."""

    def __init__(self, folder, **sections):
        self.network, self._left, self.port = FakeNetwork(0), 0, free_port()
        self.folder, self.sections = (
            folder,
            sections
            | {
                "detection": {"model": write_model(folder / "model.tflite"), "release_s": 1},
                "camera": {"frozen_s": 3000},
                "web": {"host": "127.0.0.1", "port": self.port, "password": PASSWORD},
                "evidence": {"enabled": True, "post_roll_s": 0, "min_free_mb": 0},
            },
        )

    @contextmanager
    def running(self):
        source = Source("the bar", self._frames, can_wait=True)
        with Camera(self.folder, source=source, network=self.network.load, **self.sections) as self.camera:
            self.store, page = self.camera.service.store, PageServer(self.camera.service)
            page.update()
            try:
                wait_for(lambda: listening(self.port) and self.camera.service.camera().embedder)
                yield self
            finally:
                page.close()

    def commotion(self, margin):
        """Whether it raises an alarm."""
        self.network.margin, self._left, before = margin, 40, len(self.camera.events)
        frames = self.camera.service.camera().status().frames + 140
        wait_for(lambda: self.camera.service.camera().status().frames > frames)
        return len(self.camera.events) > before

    def _frames(self):
        pictures = brawl_pictures()
        for index in count():
            timeline.sleep(0.015)
            self._left = max(self._left - 1, 0)
            yield Frame(pictures[self._left], index / 10)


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
    load = SiteModel.load
    monkeypatch.setattr(SiteModel, "load", lambda *arguments: time.sleep(1) or load(*arguments))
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
            ("a.mp4", b"text" * 99, "The clip: not a video"),
            ("b.mp4", bytes(200_000), "The clip: "),
        ):
            page.locator("#upload").set_input_files(
                {"name": name, "mimeType": "video/mp4", "buffer": content}
            )
            expect(page.locator("#toast")).to_contain_text(words)
        assert clip.stat().st_size > 240_000
        page.locator("#upload").set_input_files(clip)
        expect(page.locator("#near-misses")).to_contain_text("Uploaded")
        press(page, "Learn from marks")
        expect(page.locator("#model-in-force")).to_contain_text("from 2 marks")
        assert bar.commotion(-3)


def test_weeks_of_peaks_propose_a_threshold_that_moves_only_at_a_tap(browser, tmp_path, check_layout):
    bar = Bar(tmp_path)
    with bar.running(), logged_in(browser, "phone", f"http://127.0.0.1:{bar.port}/") as page:
        peaks = [(StoredPeak(0, score, NO_LOOKS), None) for score in np.linspace(0.55, 0.7, 16)]
        PeakStore(bar.store, "door").add(TOY.id, peaks, Uptime(28 * DAY_S))
        page.get_by_role("link", name="Learn").click()
        expect(page.locator("#trades .chosen")).to_contain_text("0.66 proposed1.0 (0.3 to 2.6); 4 seen")
        page.locator("#trades").scroll_into_view_if_needed()
        check_layout(page, "calibration")
        assert bar.camera.service.camera().threshold > 0.9
        press(page, "Use 0.66")
        wait_for(lambda: bar.camera.service.camera().threshold == 0.66)


def test_peaks_are_bounded_and_expire_unless_marked(tmp_path):
    events = EventStore(tmp_path, tmp_path)
    events.open(lambda _: 0)
    store = PeakStore(events, "door")
    peaks = [(StoredPeak(0, score, NO_LOOKS), None) for score in np.linspace(0.5, 0.9, 2 * MAX_PEAKS)]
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
