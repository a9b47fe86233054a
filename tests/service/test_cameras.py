"""The sources, and what the service makes of their faults."""

import time
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from fightcam.camera import reader
from fightcam.config.sections.camera import CameraConfig
from fightcam.errors import VideoError
from fightcam.frames import Frame
from fightcam.sources import usb
from fightcam.sources.live import open_source
from support.camera import CALM, FIGHT, Camera, Scene, footage
from support.clock import timeline
from support.picamera import AeFlickerModeEnum, AfModeEnum
from support.video import write_video
from support.waiting import wait_for

HOLD = {"pin": 17, "mode": "hold"}
PI = {"source": "picamera", "width": 160, "height": 120, "fps": 30, "timeout_s": 0.5}


def take(count, **settings):
    with closing(open_source(CameraConfig(**settings)).frames()) as frames:
        return list(islice(frames, count))


def test_the_pi_camera_gets_a_fixed_rate_flicker_and_focus(pi_camera):
    device = pi_camera(Scene().draw)
    frames = take(6, **PI, flicker_hz=60, focus_m=2)
    assert device.configuration["controls"] == {
        "FrameDurationLimits": (33333, 33333),
        "AeFlickerMode": AeFlickerModeEnum.Manual,
        "AeFlickerPeriod": 8333,
        "AfMode": AfModeEnum.Manual,
        "LensPosition": 0.5,
    }
    assert np.diff([frame.time_s for frame in frames]) == pytest.approx(0.033333, abs=1e-6)
    assert not device.in_use

    device = pi_camera(Scene().draw, motorised_lens=False)
    take(1)
    assert device.configuration["controls"] == {"FrameDurationLimits": (50000, 50000)}


@pytest.mark.parametrize(
    ("rotation", "corner"), [(0, (0, 0)), (90, (0, -1)), (180, (-1, -1)), (270, (-1, 0))]
)
def test_rotation_is_clockwise(pi_camera, tmp_path, rotation, corner):
    scene = Scene(score=1)
    pi_camera(scene.draw)
    file = write_video(tmp_path / "a.mp4", [scene.draw(), scene.draw()])
    for source in ("picamera", str(file)):
        (frame,) = take(1, **PI | {"source": source, "rotation": rotation})
        assert frame.gray.shape == frame.bgr().shape[:2] == ((160, 120) if rotation % 180 else (120, 160))
        assert frame.gray[corner] > 220 and frame.bgr()[corner].min() > 220


@pytest.mark.parametrize(("size", "sharpest"), [((640, 480), (960, 1280)), ((1280, 720), (720, 1280))])
def test_the_pi_camera_gives_true_colours_and_a_sharper_picture_for_crops(pi_camera, size, sharpest):
    colour = (60, 170, 90)
    pi_camera(lambda width, height: np.full((height, width, 3), colour, np.uint8))
    (frame,) = take(1, width=size[0], height=size[1])
    assert (frame.gray.shape, frame.sharpest.gray.shape) == (size[::-1], sharpest)
    for picture in (frame.bgr(), frame.sharpest.bgr()):
        assert abs(picture.astype(int) - colour).max() <= 3
    (turned,) = take(1, width=size[0], height=size[1], rotation=90)
    assert turned.sharpest.bgr().shape[:2] == sharpest[::-1]


def test_padded_rows_give_the_same_pictures_and_scores(pi_camera):
    from fightcam.detection.detector import Detector, load_fight_model
    from fightcam.sources.demo import demo_frames

    brawl = [cv2.resize(frame.bgr(), (704, 400)) for frame in islice(demo_frames(), 140, 200, 2)]
    runs = []
    for alignment in (2, 128):
        pictures = iter(brawl)
        pi_camera(lambda *_, pictures=pictures: next(pictures), alignment=alignment)
        frames = take(len(brawl), width=704, height=400, fps=30)
        detector = Detector(load_fight_model())
        found = [detector.push(Frame(frame.gray, index / 10)) for index, frame in enumerate(frames)]
        runs.append((frames[0], [assessment.score for assessment in found if assessment]))
    (plain, plain_scores), (padded, padded_scores) = runs
    assert (plain.gray.strides[0], padded.gray.strides[0]) == (704, 768)
    assert np.array_equal(plain.bgr(), padded.bgr())
    assert plain_scores == padded_scores and max(plain_scores) > 0


def test_a_bad_cable_is_reported_releases_the_relay_and_is_reopened(
    tmp_path, pi_camera, board, broker, heard
):
    scene = Scene()
    device = pi_camera(scene.draw)
    with Camera(tmp_path, scene=scene, camera=PI, gpio=HOLD, mqtt=broker.settings) as camera:
        camera.start_fight()
        device.delivering = False
        wait_for(lambda: "ribbon cable" in heard.health().get("summary", ""))
        wait_for(lambda: board.levels() == [0, 1, 0] and heard.last("fight") == "OFF")
        assert camera.events[1].reason == "camera_fault"
        assert camera.service.camera().live_picture() is None
        scene.score, device.delivering = CALM, True
        wait_for(lambda: heard.health()["status"] == "ok")
        camera.fight()
    assert device.openings > 1


def test_when_closing_hangs_too_the_fault_is_reported_and_the_run_ends(tmp_path, pi_camera, board):
    scene = Scene()
    device = pi_camera(scene.draw)
    try:
        with Camera(tmp_path, scene=scene, camera=PI, gpio=HOLD) as camera:
            camera.start_fight()
            device.may_close.clear()
            device.delivering = False
            wait_for(lambda: "camera" in camera.problems and board.levels() == [0, 1, 0])
            timeline.sleep(reader.HANG_S)
            camera.join()
        assert isinstance(camera.error, reader.CameraHangs) and camera.service.hangs
    finally:
        device.may_close.set()


def test_a_camera_that_is_missing_at_the_start_is_waited_for(tmp_path, pi_camera):
    device = pi_camera(Scene().draw)
    device.attached = False
    with Camera(tmp_path, camera=PI) as camera:
        wait_for(lambda: "No Pi camera" in camera.problems.get("camera", ""))
        device.attached = True
        wait_for(lambda: not camera.problems)


def test_a_webcam_under_the_default_source_is_named(pi_camera):
    pi_camera(Scene().draw).id = "/base/axi/pcie@120000/rp1/usb@200000-1:1.0-046d:0825"
    with pytest.raises(VideoError, match="only a USB camera"):
        take(1)


def test_a_usb_camera(tmp_path, monkeypatch):
    device = tmp_path / "video0"
    config = CameraConfig.model_construct(source=str(device), width=1920, height=1080)
    with pytest.raises(VideoError, match="is not there"):
        next(usb.usb_frames(config))
    device.touch()
    with pytest.raises(VideoError, match="is not a camera"):
        next(usb.usb_frames(config))

    settings, readings = {}, iter([(True, Scene().draw(320, 240)), (False, None)])
    driver = SimpleNamespace(isOpened=lambda: True, set=settings.__setitem__, read=readings.__next__)
    driver.get, driver.release = lambda _: 1500.0, settings.clear
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: driver)
    frames = usb.usb_frames(config)
    frame = next(frames)
    assert (frame.gray.shape, settings[cv2.CAP_PROP_FRAME_WIDTH]) == ((240, 320), 1920)
    assert next(iter(settings.items())) == (cv2.CAP_PROP_FOURCC, int.from_bytes(b"MJPG", "little"))
    with pytest.raises(VideoError, match="Check the cable"):
        next(frames)
    assert not settings


def test_a_file_plays_in_real_time_and_a_cut_off_one_is_an_error(tmp_path):
    scene = Scene()
    file = write_video(tmp_path / "a.mkv", [scene.draw() for _ in range(30)], fps=20)
    started = time.monotonic()
    last = take(6, source=str(file))[-1]
    assert time.monotonic() - started >= last.time_s == pytest.approx(0.25)

    file.write_bytes(file.read_bytes()[: file.stat().st_size // 4])
    with pytest.raises(VideoError, match=r"a\.mkv: cut off"):
        Camera(tmp_path, camera={"source": "a.mkv"})


def test_a_slow_detector_gets_the_newest_frames(tmp_path):
    with Camera(tmp_path) as camera:
        camera.watch(1)
        camera.detector.may_go_on.clear()
        camera.scene.score = FIGHT
        wait_for(lambda: camera.service.camera().status().dropped_frames > 5)
        camera.scene.score, before = CALM, camera.service.camera().status().frames
        wait_for(lambda: camera.service.camera().status().frames > before + 30)
        camera.detector.may_go_on.set()
        camera.watch(30)
    assert camera.events == []  # the fight was over, and stale, when the detector came back


@pytest.mark.parametrize(("fps", "problems"), [(6, ["too_slow"]), (6.5, []), (30, [])])
def test_too_few_frames_show_in_health(tmp_path, fps, problems):
    with Camera(tmp_path, source=footage((12, CALM), fps=fps)) as camera:
        camera.join()
    assert list(camera.problems) == problems
