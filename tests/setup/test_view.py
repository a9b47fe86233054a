"""Whether a camera can see a fight: its health, `doctor`, and the walk test."""

from itertools import islice

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from fightcam.camera.view_check import ViewCheck
from fightcam.detection.zones import WatchedArea
from fightcam.frames import Frame
from fightcam.sources.decoding import turned
from fightcam.sources.file import read_video
from fightcam.sources.live import Source
from support.bar import Bar
from support.browsing import logged_in, press
from support.camera import Camera
from support.clock import timeline
from support.command import fightcam
from support.video import write_video
from support.waiting import wait_for


def walkers(data_dir):
    (clip, *_) = sorted((data_dir / "calm/normal").glob("vtest*"))
    return list(islice(read_video(clip), 200))


def far_off(frame):
    """The picture in a corner of one that is four times as large."""
    gray = np.tile(cv2.resize(np.full_like(frame.gray, 90), (320, 240)), (4, 4))
    gray[:240, :320] = cv2.resize(frame.gray, (320, 240))
    return Frame(gray, frame.time_s)


def verdict(frames, zones=()):
    check = ViewCheck(WatchedArea(dict(zones)))
    for frame in frames:
        check.push(frame)
    return check.problem


def test_a_turned_view_and_tiny_people_are_told_from_a_good_view(data_dir):
    frames = walkers(data_dir)
    assert [verdict(turned(one, degrees) for one in frames) for degrees in (0, 90, 180, 270)] == [
        None,
        *["turned"] * 3,
    ]
    assert verdict(map(far_off, frames)) == "too_small"
    assert verdict(map(far_off, frames), {"near": [(0, 0), (0.2, 0), (0.2, 0.2), (0, 0.2)]}) is None


def test_doctor_warns_of_a_camera_on_its_side_and_says_how_many_fit(data_dir, tmp_path):
    write_video(tmp_path / "a.mp4", (np.rot90(frame.gray).copy() for frame in walkers(data_dir)), 10)
    (tmp_path / "f.yaml").write_text(
        "camera: {source: a.mp4}\nstorage: {path: s}\ndetection: {verifier: off}"
    )
    said = fightcam("doctor", "--config", tmp_path / "f.yaml").stdout
    assert "warn view     The view seems turned" in said and "can carry about" in said


def test_health_says_so_until_the_rotation_is_mended(data_dir, tmp_path):
    def frames():
        for index, frame in enumerate(walkers(data_dir) * 100):
            timeline.sleep(0.1)
            yield Frame(cv2.resize(turned(frame, degrees).gray, (320, 240)), index / 10)

    degrees = 180
    with Camera(tmp_path, source=Source("a camera", frames), detection={"threshold": 0.999}) as camera:
        assert "camera.rotation" in wait_for(lambda: camera.problems.get("turned"))
        degrees = 0
        wait_for(lambda: "turned" not in camera.problems)


def test_the_walk_test_maps_a_scuffle_alerts_nobody_and_ends(browser, tmp_path, check_layout):
    bar = Bar(tmp_path)
    with bar.running(), logged_in(browser, "phone", f"http://127.0.0.1:{bar.port}/") as page:
        press(page, "Start the walk test")
        expect(page.locator("#status")).to_have_text("Snoozed")
        assert not bar.commotion(2)
        expect(page.locator("#walk-result")).to_contain_text("would have raised 1 alert")
        press(page, "End the walk test")
        expect(page.locator("#status")).not_to_have_text("Snoozed")
        assert 0 < page.locator("#walk-map .bad").count() < 96
        page.evaluate("scrollTo(0, 0)")
        check_layout(page, "walk-test")
        assert not bar.store.recent() and bar.commotion(2)


@pytest.mark.parametrize("armed", [True, False])
def test_a_forgotten_walk_test_leaves_the_camera_as_it_was(tmp_path, armed):
    with Camera(tmp_path, web={"password": "a long phrase"}) as running:
        (camera := running.service.camera()).set_armed(armed)
        camera.begin_walk_test()
        assert camera.walk_test.is_on and not camera.status().armed
        running.scene.step_s = 2
        timeline.sleep(602)
        wait_for(lambda: not camera.walk_test.is_on)
        assert camera.status().armed == armed
