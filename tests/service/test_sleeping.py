"""A network camera that sleeps, in the running service."""

import cv2
import numpy as np
import pytest

from fightcam.detection.detector import STILL_BATCH_S
from fightcam.sources.file import read_video
from support.camera import CALM, FIGHT, Camera, Scene
from support.rtsp import RtspCamera
from support.waiting import wait_for

EVIDENCE = {"enabled": True, "pre_roll_s": 2, "post_roll_s": 0.5, "min_free_mb": 5}


class Room(Scene):
    """With little noise. In a fight somebody stands in it, if they are `is_seen`."""

    is_covered, is_seen = False, True

    def draw(self, width, height):
        picture = cv2.addWeighted(
            Scene(self.score).draw(width, height), 0.7, super().draw(width, height), 0.3, 0
        )
        if self.score != CALM and self.is_seen:
            picture[100:160, 100:120] = 20
        return picture // 16 if self.is_covered else picture


@pytest.fixture
def asleep(tmp_path):
    room = Room()
    with RtspCamera(room.draw) as server:
        settings = {"source": f"rtsp://{server.address}", "timeout_s": 1.5, "frozen_s": 2}
        with Camera(tmp_path, scene=room, camera=settings, evidence=EVIDENCE) as camera:
            camera.detector.batch_s = STILL_BATCH_S
            reader = wait_for(lambda: camera.service.cameras and camera.service.camera()._loop.reader)
            wait_for(lambda: reader.frame and reader.frame.skipped, 30)
            yield camera, server, reader


def test_it_stays_healthy_and_then_raises_a_fight_with_its_pre_roll(asleep):
    camera, _, reader = asleep
    pushed, since_s = len(camera.detector.times_s), reader.frame.time_s
    wait_for(lambda: reader.frame.time_s > since_s + 5.5)
    status = camera.service.camera().status()
    assert len(camera.detector.times_s) == pushed and not status.problems
    assert status.frame_rate_hz == pytest.approx(20, rel=0.12)

    event_id, store = camera.fight().id, camera.service.store
    clip = wait_for(lambda: (event := store.get(event_id)).provenance.clip_sha256 and event.clip)
    assert 38 <= [frame.gray[4, 4] > 128 for frame in read_video(clip)].index(True) <= 55
    assert np.diff(camera.detector.times_s[pushed:]) == pytest.approx(0.05, abs=1e-3)
    assert not camera.service.camera().status().dropped_frames and not camera.problems


def test_a_viewer_wakes_it(asleep):
    camera, _, reader = asleep
    wait_for(
        lambda: camera.service.camera().live_picture() and not (reader.frame.skipped or reader.frame.age_s)
    )


def test_a_fight_that_knocks_the_camera_out_between_key_frames_is_raised(asleep):
    camera, server, _ = asleep
    session, camera.scene.is_seen, since_key = server.session, False, []

    def knocked_out(*size):
        """The score changes for seven frames after a key frame, and then no more come."""
        if since_key or (session.ticks - type(session).ticks) // 4500 % 10 == 1:
            since_key.append(None)
        camera.scene.score, session.stalled = FIGHT if 0 < len(since_key) <= 7 else CALM, len(since_key) >= 7
        return camera.scene.draw(*size)

    server.draw = knocked_out
    wait_for(lambda: "fight_start" in camera.kinds)
    wait_for(lambda: "fight_end" in camera.kinds)


def test_a_covered_picture_is_reported(asleep):
    camera, _, _ = asleep
    camera.scene.is_covered = True
    wait_for(lambda: "too_dark" in camera.problems)


def test_a_frozen_picture_is_reported(asleep):
    camera, server, reader = asleep
    server.session.frozen = True
    wait_for(lambda: "frozen" in camera.problems, 30)
    assert not reader.frame.skipped
