"""Network cameras, on a live stream."""

import time
from contextlib import closing
from itertools import cycle, islice

import cv2
import numpy as np
import pytest

from fightcam.camera import capture, reader
from fightcam.config.sections.camera import CameraConfig
from fightcam.detection.detector import STILL_BATCH_S
from fightcam.errors import VideoError
from fightcam.sources.connection import public_name
from fightcam.sources.file import read_video
from fightcam.sources.live import open_source
from support.camera import CALM, Camera, Scene
from support.rtsp import RtspCamera
from support.waiting import wait_for

HOLD = {"pin": 17, "mode": "hold"}


def with_a_walker(scene):
    """So it does not sleep. It lacks its noise, so that its packets are as small as a real camera's."""
    places = cycle(range(20, 280, 3))

    def draw(*size):
        picture = cv2.blur(scene.draw(*size), (5, 5))
        picture[100:160, (left := next(places)) : left + 20] = 20
        return picture

    return draw


def take(count, **settings):
    with closing(open_source(CameraConfig(**settings)).frames()) as frames:
        return list(islice(frames, count))


@pytest.mark.parametrize(
    "fault",
    [
        {"stamp_s": lambda index: min(index, 30) / 20},
        {"stamp_s": lambda index: 0},
        {"stamp_s": lambda index: 3 * index},
        {"stamp_s": lambda index: index / 20 - 9800 * (index % 20 == 19)},
        {"stamp_s": lambda index: (index - 1) // 20 + (index - 1) % 20 / 5000, "burst": 20},
        {"udp_only": True},
    ],
    ids=["stop", "never start", "leap", "stray", "bursts", "udp"],
)
def test_fights_begin_and_end_whatever_the_timestamps(tmp_path, board, fault):
    scene, rules = Scene(), {"min_duration_s": 0.3, "release_s": 0.3}
    with (
        RtspCamera(scene.draw, **fault) as server,
        Camera(
            tmp_path, scene=scene, camera={"source": f"rtsp://{server.address}"}, gpio=HOLD, detection=rules
        ) as camera,
    ):
        camera.watch(50)
        camera.fight()
        wait_for(lambda: board.levels() == [0, 1, 0])
    assert camera.events[1].reason == "over" and camera.detector.resets == 1
    assert 0.03 < np.median(np.diff(camera.detector.times_s)) < 0.12


@pytest.mark.parametrize("transport", [{}, {"udp_only": True}, {"burst": 10}], ids=["tcp", "udp", "bursts"])
def test_a_calm_scene_comes_in_batches_that_lose_nothing(tmp_path, transport):
    scene, evidence = Scene(), {"enabled": True, "pre_roll_s": 2, "post_roll_s": 0.5, "min_free_mb": 5}
    with RtspCamera(with_a_walker(scene), **transport) as server:
        settings = {"source": f"rtsp://{server.address}"}
        with Camera(tmp_path, scene=scene, camera=settings, evidence=evidence) as camera:
            camera.detector.batch_s = STILL_BATCH_S
            camera.watch(120)
            wait_for(lambda: camera.service.camera().setup.source.batch_window.length_s > 0.6)
            status, store, event_id = (
                camera.service.camera().status(),
                camera.service.store,
                camera.fight().id,
            )
            clip = wait_for(lambda: (event := store.get(event_id)).provenance.clip_sha256 and event.clip)
    assert not status.problems and not status.dropped_frames
    assert status.frame_rate_hz == pytest.approx(20, rel=0.12)
    assert np.diff(camera.detector.times_s)[1:] == pytest.approx(0.05, abs=1e-3)
    assert 38 <= [frame.gray[4, 4] > 128 for frame in read_video(clip)].index(True) <= 55


def test_a_viewer_and_the_early_warning_get_each_frame_as_it_comes(tmp_path):
    with (
        RtspCamera(Scene().draw) as server,
        Camera(tmp_path, camera={"source": f"rtsp://{server.address}"}) as camera,
    ):
        camera.detector.batch_s, batch_window = (
            STILL_BATCH_S,
            camera.service.camera().setup.source.batch_window,
        )
        wait_for(lambda: batch_window.length_s > 0.6)
        wait_for(lambda: camera.service.camera().live_picture() and batch_window.length_s < 0.1)
        wait_for(lambda: batch_window.length_s > 0.6)
        camera.edit(phases={"enabled": True})
        wait_for(lambda: batch_window.length_s < 0.1)


def test_a_refused_login_is_not_tried_again_before_an_edit(tmp_path, monkeypatch):
    monkeypatch.setattr(capture, "_FIRST_RETRY_S", 0.01)
    monkeypatch.setattr(reader, "HANG_S", 1)
    with RtspCamera(Scene().draw, login="admin:right") as server:
        settings = {"source": f"rtsp://{server.address}", "username": "admin", "password": "wrong"}
        with Camera(tmp_path, camera=settings) as camera:
            wait_for(lambda: "refused the login" in camera.problems.get("camera", ""))
            time.sleep(1.5)
            assert server.wrong_logins == 1 and camera.error is None
            monkeypatch.undo()
            camera.edit(camera=settings | {"password": "right"})
            wait_for(lambda: not camera.problems)


def test_a_sha_256_digest_is_not_called_a_wrong_password():
    challenge = 'Digest realm="camera", nonce="1", algorithm=SHA-256'
    with (
        RtspCamera(Scene().draw, login="admin:right", challenge=challenge) as server,
        pytest.raises(VideoError, match="SHA-256 digest"),
    ):
        take(1, source=f"rtsp://admin:right@{server.address}")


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

            server.session.ticks = 0
            camera.watch()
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
    assert "secret" not in public_name(url)
