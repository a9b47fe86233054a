"""The sources, and what the service makes of their faults."""

import sys
import time
from contextlib import closing
from itertools import count, islice
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from fightcam.config.schema import CameraConfig
from fightcam.errors import VideoError
from fightcam.frames import Frame
from fightcam.service import watch
from fightcam.service.sight import Sight
from fightcam.sources import rtsp, usb
from fightcam.sources.live import Source, open_source
from support.camera import CALM, FIGHT, Camera, Scene, footage
from support.picamera import AeFlickerModeEnum, AfModeEnum, FakePiCamera
from support.rtsp import RtspCamera
from support.video import write_video
from support.waiting import wait_for

HOLD = {"pin": 17, "mode": "hold"}
PI = {"source": "picamera", "width": 160, "height": 120, "fps": 30, "timeout_s": 0.5}


@pytest.fixture
def pi_camera(monkeypatch):
    def attach(draw, **options):
        device = FakePiCamera(draw, **options)
        for name, module in device.modules().items():
            monkeypatch.setitem(sys.modules, name, module)
        return device

    return attach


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
        assert camera.service.view() is None
        scene.score, device.delivering = CALM, True
        wait_for(lambda: heard.health()["status"] == "ok")
        camera.fight()
    assert device.openings > 1


def test_when_closing_hangs_too_the_fault_is_reported_and_the_run_ends(
    tmp_path, pi_camera, board, monkeypatch
):
    scene = Scene()
    device = pi_camera(scene.draw)
    try:
        with Camera(tmp_path, scene=scene, camera=PI, gpio=HOLD) as camera:
            camera.start_fight()
            device.may_close.clear()
            device.delivering = False
            wait_for(lambda: "camera" in camera.problems and board.levels() == [0, 1, 0])
            monkeypatch.setattr(watch, "HANG_S", 0.5)
            camera.join()
        assert isinstance(camera.error, watch.CameraHangs) and camera.service.hangs
    finally:
        device.may_close.set()


def test_a_camera_that_is_missing_at_the_start_is_waited_for(tmp_path, pi_camera):
    device = pi_camera(Scene().draw)
    device.attached = False
    with Camera(tmp_path, camera=PI) as camera:
        wait_for(lambda: "No Pi camera" in camera.problems.get("camera", ""))
        device.attached = True
        wait_for(lambda: not camera.problems)


def test_a_usb_camera(tmp_path, monkeypatch):
    device = tmp_path / "video0"
    config = CameraConfig.model_construct(source=str(device), width=320, height=240)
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
    assert (frame.gray.shape, frame.time_s, settings[cv2.CAP_PROP_FRAME_WIDTH]) == ((240, 320), 1.5, 320)
    with pytest.raises(VideoError, match="Check the cable"):
        next(frames)
    assert not settings


def test_rtsp_that_stalls_freezes_or_resets_its_clock(tmp_path, board, caplog):
    caplog.set_level("INFO", "fightcam")
    scene = Scene()
    with RtspCamera(scene.draw) as server:
        settings = {"source": f"rtsp://{server.address}", "timeout_s": 1, "frozen_s": 1}
        with Camera(tmp_path, scene=scene, camera=settings, gpio=HOLD) as camera:
            camera.start_fight()
            server.session.stalled, scene.score = True, CALM  # its socket stays open
            wait_for(lambda: server.plays > 1 and board.levels() == [0, 1, 0] and not camera.problems)
            assert "has stalled" in caplog.text and caplog.text.count("camera: back to normal") <= 1

            camera.start_fight()
            plays, server.session.frozen = server.plays, True
            wait_for(lambda: "picture is frozen" in caplog.text)
            scene.score = CALM
            wait_for(lambda: server.plays > plays and not camera.problems)

            camera.watch(3)
            resets, server.session.ticks = camera.detector.resets, 0
            wait_for(lambda: camera.detector.resets > resets)
            camera.fight()
    assert [event.reason for event in camera.events[1::2]] == ["camera_fault", "camera_fault", "over"]
    assert board.levels() == [0, 1, 0, 1, 0, 1, 0]
    steps_s = np.diff(camera.detector.times_s)
    assert steps_s.min() >= 0 and steps_s.max() < 100  # the stream's clock jumped by 10,000 s


@pytest.mark.parametrize("password", ["plain", "p@ss/w#r?d:"])
def test_an_rtsp_password_works_as_typed_and_is_never_shown(password):
    with RtspCamera(Scene().draw, login=f"admin:{password}") as server:
        assert take(1, source=f"rtsp://admin:{password}@{server.address}")
        assert take(1, source=f"rtsp://{server.address}", username="admin", password=password)
        with pytest.raises(VideoError, match="refused the login") as refusal:
            take(1, source=f"rtsp://admin:wrong{password}@{server.address}")
    assert password not in str(refusal.value) and refusal.value.__suppress_context__


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://a:secret@cam:554/1",
        "rtsp://a:secret/x@cam/1",
        "rtsp://a:1/secret@cam/1",
        "rtsp://cam/user=a&password=secret",
        "rtsp://cam?password=x@secret",
    ],
)
def test_no_part_of_a_login_is_in_a_streams_name(url):
    assert "secret" not in rtsp.public_name(url)


def test_a_file_plays_in_real_time_and_a_cut_off_one_is_an_error(tmp_path):
    scene = Scene()
    file = write_video(tmp_path / "a.mkv", [scene.draw() for _ in range(30)], fps=20)
    started = time.monotonic()
    last = take(6, source=str(file))[-1]
    assert time.monotonic() - started >= last.time_s == pytest.approx(0.25)

    file.write_bytes(file.read_bytes()[: file.stat().st_size // 4])
    with Camera(tmp_path, camera={"source": "a.mkv"}) as camera:
        camera.join()
    assert isinstance(camera.error, VideoError) and "a.mkv" in str(camera.error)


def test_a_slow_detector_gets_the_newest_frames(tmp_path):
    with Camera(tmp_path) as camera:
        camera.watch(1)
        camera.detector.may_go_on.clear()
        camera.scene.score = FIGHT
        wait_for(lambda: camera.service.status().dropped_frames > 5)
        camera.scene.score, before = CALM, camera.service.status().frames
        wait_for(lambda: camera.service.status().frames > before + 30)
        camera.detector.may_go_on.set()
        camera.watch(30)
    assert camera.events == []  # the fight was over, and stale, when the detector came back


@pytest.mark.parametrize(("fps", "problems"), [(6, ["too_slow"]), (6.5, []), (30, [])])
def test_too_few_frames_show_in_health(tmp_path, fps, problems):
    with Camera(tmp_path, source=footage((12, CALM), fps=fps)) as camera:
        camera.join()
    assert list(camera.problems) == problems


def pictures_of(kind, seed=0):
    random, scene = np.random.default_rng(seed), Scene(seed=seed)
    still = scene.draw(320, 240)[..., 0]
    shading = np.linspace(70, 130, 320)
    return {
        None: lambda: scene.draw(320, 240)[..., 0],
        "too_dark": lambda: still / 10 + random.normal(12, 12, still.shape),
        "blinded": lambda: np.full_like(still, 255),
        "covered": lambda: shading + random.normal(0, 4, still.shape),
        "frozen": lambda: still,
    }[kind]


@pytest.mark.parametrize("kind", ["too_dark", "blinded", "covered", "frozen"])
def test_a_useless_picture_is_named_once_it_lasts(kind):
    sight, times, seeds = Sight(), count(0, 0.1), count()

    def show(kind, frames):
        draw = pictures_of(kind, next(seeds))
        for _ in range(frames):
            sight.push(Frame(draw().clip(0, 255).astype(np.uint8), next(times)), frozen_s=4)
        return sight.problem

    assert [show(None, 50), show(kind, 10), show(kind, 50), show(None, 50)] == [None, None, kind, None]


def test_a_recording_on_a_loop_is_not_frozen():
    sight, scene = Sight(), Scene()
    loop = [np.roll(scene.draw()[..., 0], step, axis=1) for step in range(12)]
    for index in range(100):
        sight.push(Frame(loop[index % 12], index / 10), frozen_s=2)
        assert sight.problem is None


def test_darkness_shows_in_health(tmp_path):
    dark = pictures_of("too_dark")
    frames = (Frame(dark().clip(0, 255).astype(np.uint8), index / 10) for index in range(50))
    with Camera(tmp_path, source=Source("night", lambda: frames, finite=True, can_wait=True)) as camera:
        camera.join()
    assert "too dark" in camera.service.status().summary
