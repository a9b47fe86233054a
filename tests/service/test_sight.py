"""Pictures that arrive but show nothing."""

from itertools import count

import cv2
import numpy as np
import pytest

from fightcam.camera.picture_checks import PictureChecks, picture_problem
from fightcam.frames import Frame
from fightcam.sources.file import read_video
from fightcam.sources.live import Source
from fightcam.training.dataset import load_clips
from support.camera import Camera, Scene
from support.footage import texture
from support.video import write_video


def captioned(picture, time_s):
    picture = picture.clip(0, 255).astype(np.uint8)
    cv2.putText(picture, f"2027-03-05 22:41:{int(time_s):02}", (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.45, 255)
    return cv2.putText(picture, "Front door", (220, 228), cv2.FONT_HERSHEY_SIMPLEX, 0.45, 255)


def pictures_of(kind, seed=0):
    random, scene = np.random.default_rng(seed), Scene(seed=seed)
    still = scene.draw(320, 240)[..., 0]
    shading = np.linspace(70, 130, 320)
    return {
        None: lambda: scene.draw(320, 240)[..., 0],
        "too_dark": lambda: still / 10 + random.normal(12, 12, still.shape),
        "blinded": lambda: np.full_like(still, 255),
        "covered": lambda: shading + random.normal(0, 4, still.shape),
        "blocked": lambda: np.where(np.arange(320) < 256, shading, still) + random.normal(0, 3, still.shape),
        "blurred": lambda: cv2.GaussianBlur(still, (0, 0), 8) + random.normal(0, 2, still.shape),
        "frozen": lambda: still,
    }[kind]


@pytest.mark.parametrize("kind", ["too_dark", "blinded", "covered", "blocked", "blurred", "frozen"])
def test_a_useless_picture_is_named_once_it_lasts(kind):
    sight, times, seeds = PictureChecks(), count(0, 0.1), count()

    def show(kind, frames):
        draw = pictures_of(kind, next(seeds))
        for _ in range(frames):
            time_s = next(times)
            sight.push(Frame(captioned(draw(), time_s), time_s), frozen_s=4)
        return sight.problem

    assert [show(None, 50), show(kind, 10), show(kind, 90), show(None, 130)] == [None, None, kind, None]


def test_a_recording_on_a_loop_is_not_frozen():
    sight, scene = PictureChecks(), Scene()
    loop = [np.roll(scene.draw()[..., 0], step, axis=1) for step in range(12)]
    for index in range(100):
        sight.push(Frame(loop[index % 12], index / 10), frozen_s=2)
        assert sight.problem is None


def test_darkness_shows_in_health(tmp_path):
    dark = pictures_of("too_dark")
    frames = (Frame(dark().clip(0, 255).astype(np.uint8), index / 10) for index in range(50))
    with Camera(tmp_path, source=Source("night", lambda: frames, finite=True, can_wait=True)) as camera:
        camera.join()
    assert "too dark" in camera.service.camera().status().summary


@pytest.mark.parametrize("rate", [{"qp": "26"}, {"b": "256k", "maxrate": "256k", "bufsize": "256k"}])
@pytest.mark.parametrize(("noise", "problems"), [(0, {"frozen"}), (1, {None})])
def test_frozen_or_still_behind_an_encoder_and_across_a_reconnection(tmp_path, rate, noise, problems):
    random, sight, found = np.random.default_rng(0), PictureChecks(), set()
    room = texture(random, (240, 320), 3)
    options = {"preset": "veryfast", "tune": "zerolatency", "g": "20", "threads": "1"} | rate
    for start_s in (0, 25):
        grain = (noise * random.standard_normal(room.shape, np.float32) for _ in range(250))
        pictures = (captioned(room + one, start_s + index / 10) for index, one in enumerate(grain))
        for frame in read_video(write_video(tmp_path / "a.mp4", pictures, 10, options=options)):
            sight.push(Frame(frame.gray, start_s + frame.time_s), frozen_s=10)
            found |= {sight.problem} if start_s else set()
    assert found == problems


def test_real_cameras_are_healthy(data_dir):
    clips = [clip for clip in load_clips(data_dir) if clip.set in ("calm", "surveillance", "vioperu")]
    scenes = {clip.scene: clip for clip in clips}
    assert {picture_problem(next(read_video(clip.path)).gray) for clip in scenes.values()} == {None}
