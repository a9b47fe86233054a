import numpy as np
import pytest

from fightcam.detection.detector import Detector, load_fight_model
from fightcam.motion.bands import without_bands
from support.footage import as_frames, patch_pictures, texture


def banded(picture, phase):
    turns = 3 * np.linspace(0, 1, len(picture)) + phase
    return (picture * (0.9 - 0.1 * np.sin(2 * np.pi * turns))[:, None]).astype(np.uint8)


def test_rolling_bands_are_taken_out():
    wall = texture(np.random.default_rng(0), (240, 320))
    before, now = banded(wall, 0), banded(wall, 0.4)
    assert (
        np.abs(without_bands(before, now) - before.astype(int)).mean()
        < np.abs(now - before.astype(int)).mean() / 4
    )


def test_somebody_wide_is_not_taken_for_a_band():
    before = texture(np.random.default_rng(0), (240, 320))
    now = before.copy()
    now[80:160, :128] //= 2
    assert without_bands(before, now) is None


@pytest.mark.parametrize("fps", [8, 10, 12.5, 13, 14, 15, 20, 25, 30, 60])
def test_no_usable_camera_is_analysed_below_seven_frames_a_second(fps):
    frames = as_frames(patch_pictures(0, False, round(4 * fps)), fps)
    assert 7 <= sum(1 for _ in Detector(load_fight_model()).assess(frames)) / 4 <= 14.3
