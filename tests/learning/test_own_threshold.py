"""The budget of false alarms on a running camera. Days pass by the store's age."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from fightcam.detection.detector import load_fight_model
from fightcam.detection.verifier.head import NO_LOOKS
from fightcam.evidence.peak_store import PeakStore, Uptime
from fightcam.evidence.store import ElapsedTime
from fightcam.learning.activity import DAY_S
from fightcam.learning.peaks import SitePeak
from fightcam.service import learner
from support.bar import Bar
from support.browsing import logged_in, press
from support.clock import timeline
from support.command import fightcam, json_lines
from support.receivers import Http
from support.verifier import TOY
from support.waiting import wait_for

DEFAULT = load_fight_model().threshold


@pytest.fixture(autouse=True)
def hours_pass_quickly(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(learner, "_AGAIN_S", 0.1)


def live_through(bar, days, scores=(), busy_s=8 * 3600, alerts=False):
    """Returns the threshold once the camera has thought it over."""
    service = bar.camera.service
    store = PeakStore(bar.store, service.camera().config.name)
    for _ in range(days):
        ids = [f"{store.today()}-{index}" if alerts else None for index in range(len(scores))]
        peaks = [SitePeak(0, score, NO_LOOKS, event_id=one) for score, one in zip(scores, ids, strict=True)]
        store.add(TOY.id, [(peak, None) for peak in peaks], Uptime(DAY_S), busy_s)
        bar.store.add_elapsed_time(ElapsedTime(DAY_S, None))
        timeline.sleep(0.2)
        service.learner.refresh()
    return service.camera().threshold


def test_a_proposal_waits_for_a_tap_and_its_budget_is_remembered(browser, tmp_path, check_layout):
    bar = Bar(tmp_path)
    with bar.running(), logged_in(browser, "phone", f"http://127.0.0.1:{bar.port}/") as page:
        assert live_through(bar, 4, np.linspace(0.55, 0.8, 8)) == DEFAULT
        page.get_by_role("link", name="Learn").click()
        strict = page.locator("#apply:visible").text_content()
        page.locator("#budget").select_option(label="3 a day")
        expect(page.locator("#apply")).not_to_have_text(strict)
        page.locator("#trades").scroll_into_view_if_needed()
        check_layout(page, "calibration")
        expect(page.locator("#trades tr", has_text="now").locator("> :last-child")).to_have_text(
            re.compile(r"^\d+$")
        )
        expect(page.locator("#trades .chosen")).to_contain_text("% more)")
        proposed = float(page.locator("#apply").text_content().removeprefix("Use "))
        page.locator("#apply").click()
        wait_for(lambda: bar.camera.service.camera().threshold == proposed < 0.8)
    bar.sections["detection"]["threshold"] = proposed
    with bar.running(), logged_in(browser, "phone", f"http://127.0.0.1:{bar.port}/") as page:
        page.get_by_role("link", name="Learn").click()
        expect(page.locator("#proposal")).to_contain_text("No change is proposed.")
        expect(page.locator("#budget")).to_have_value("21")


def test_one_tap_lets_it_keep_its_budget_in_moves_that_are_shown_and_can_be_undone(
    browser, tmp_path, check_layout
):
    bar = Bar(tmp_path)
    with bar.running(), logged_in(browser, "phone", f"http://127.0.0.1:{bar.port}/") as page:
        page.get_by_role("link", name="Learn").click()
        press(page, "Keep this budget by itself")
        expect(page.locator("#keep")).to_have_text("Stop keeping it")
        assert "false_alarms_per_week" in (tmp_path / "fightcam.yaml").read_text()
        assert live_through(bar, 1) == DEFAULT
        first, second = live_through(bar, 3), live_through(bar, 1)
        assert 0.85 < second < first < DEFAULT
        assert live_through(bar, 2, busy_s=0) == second
        page.reload()
        expect(page.locator("#moves li").first).to_contain_text(f"from {first:.3f}".removesuffix("0"))
        page.locator("#moves").scroll_into_view_if_needed()
        check_layout(page, "own-threshold")
        press(page, "Undo the last move")
        press(page, "Undo it")
        wait_for(lambda: bar.camera.service.camera().threshold == first)
        assert live_through(bar, 6) == first > live_through(bar, 1)
        page.get_by_role("link", name="Tune").click()
        expect(page.locator("#threshold-note")).to_contain_text("The camera has moved its threshold")
        page.get_by_role("link", name="Learn").click()
        press(page, "Stop keeping it")
        press(page, "Stop it")
        wait_for(lambda: bar.camera.service.camera().threshold == DEFAULT)


def test_its_own_threshold_decides_alerts_outlasts_a_restart_and_is_not_given_to_motion_alone(tmp_path):
    bar = Bar(tmp_path, detection={"false_alarms_per_week": 7})
    with bar.running():
        assert not bar.commotion(0.7)
        floor = live_through(bar, 9)
        assert floor == live_through(bar, 1) == pytest.approx(0.806, abs=0.01)
        assert bar.commotion(0.7)
    with bar.running():
        camera, detection = bar.camera.service.camera(), bar.sections["detection"]
        assert camera.threshold == floor
        bar.camera.edit(detection=detection | {"verifier": "off"})
        wait_for(lambda: camera.threshold == DEFAULT)
        bar.camera.edit(detection=detection)
        wait_for(lambda: camera.threshold == floor)
        assert live_through(bar, 2, np.linspace(0.8, 0.95, 40)) > floor
        bar.camera.edit(detection=detection | {"threshold": 0.99, "false_alarms_per_week": 0.1})
        wait_for(lambda: camera.threshold > 0.98)


@pytest.mark.parametrize(
    ("scores", "budget", "title"),
    [
        ([], None, "door could catch more fights"),
        ([0.96, 0.97], None, "door raises many alerts"),
        (np.linspace(0.96, 0.999, 30), 1, "door is too lively for its budget"),
    ],
)
def test_the_owner_is_told_once_with_a_link(tmp_path, scores, budget, title):
    with Http() as http:
        bar = Bar(tmp_path, notify={"webhook": http.url}, detection={"false_alarms_per_week": budget})
        for days in (7, 2):
            with bar.running():
                threshold = live_through(bar, days, scores, alerts=True)
                wait_for(lambda: any(body["event_type"] == "advice" for body in http.taken))
    (advice,) = [body for body in http.taken if body["event_type"] == "advice"]
    assert advice["message"].startswith(title) and advice["link"].endswith("/?camera=door#learn")
    assert (threshold == DEFAULT) == (budget is None)


def test_calibrate_asks_the_running_camera(tmp_path):
    bar = Bar(tmp_path)
    with bar.running():
        assert not bar.commotion(0.5)
        live_through(bar, 4, np.linspace(0.55, 0.8, 8))
        arguments = "calibrate", "--config", tmp_path / "fightcam.yaml"
        (result,) = json_lines(fightcam(*arguments, "--json"))
        assert result["hours"] > 96 > result["needed_hours"] and 0.75 < result["threshold"] < DEFAULT
        assert "false alarms a day" in fightcam(*arguments).stdout
        assert "keeps its own model" in fightcam(*arguments, "--verifier=off", status=2).stderr
