import numpy as np
import pytest

from fightcam.detection.assessment import Assessment
from fightcam.frames import Box
from fightcam.video.overlay import draw_overlay

FIGHT = Assessment(1.0, 0.9, Box(0.5, 0.5, 0.25, 0.25))


def grey(width=320, height=240):
    return np.full((height, width, 3), 100, np.uint8)


def test_heat_tints_only_where_there_is_motion():
    heat = np.zeros((6, 8), np.float32)
    heat[4, 6] = 1
    changed = (draw_overlay(grey(), heat, None, 0.8, False) != 100).any(axis=2)
    assert changed[180, 260]
    assert not changed[:130].any()
    assert not changed[:, :210].any()


@pytest.mark.parametrize("alerting", [False, True])
def test_the_box_is_drawn_during_an_alert_only(alerting):
    blue, _, red = draw_overlay(grey(), None, FIGHT, 0.8, alerting)[150, 160].tolist()
    assert (red > blue + 80) == alerting


@pytest.mark.parametrize(("width", "height"), [(1, 1), (17, 9), (240, 427), (1920, 1080)])
def test_any_picture_is_drawn_in_place(width, height):
    picture = grey(width, height)
    assert draw_overlay(picture, np.ones((29, 39), np.float32), FIGHT, 0.8, True) is picture
    assert (picture != 100).any()
