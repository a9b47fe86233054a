"""Steadying on every build, against camera movements that are known."""

import cv2
import numpy as np
import pytest

from support.textures import moved, texture

SHAPE = (240, 320)
SCENE = cv2.addWeighted(texture(SHAPE, 0, 2.5), 0.7, texture(SHAPE, 1, 8), 0.7, -50)


def distance(a, b):
    return np.abs(a.astype(float) - b).mean()


@pytest.mark.parametrize(
    "movement", [(0.4, -0.3), (5, 0), (-9.5, 7.25), (0, 0, 1.5), (0, 0, 0, 1.03), (3, -2, -2, 0.98)], ids=str
)
def test_undoes_shift_turn_and_zoom(build, movement):
    now = moved(SCENE, *movement)
    # Even the true movement leaves the difference between bilinear and cubic interpolation.
    least = distance(moved(SCENE, *movement, interpolation=cv2.INTER_LINEAR), now)
    assert distance(build.steady(SCENE, now), now) < least + 0.1 < distance(SCENE, now) / 2


@pytest.mark.parametrize("shape", [(64, 64), (80, 208), (64, 1024), (1024, 64)])
def test_any_size_works(build, shape):
    scene = texture(shape, grain=2.5)
    assert distance(build.steady(scene, moved(scene, 1.5, -1)), moved(scene, 1.5, -1)) < 1


def test_what_moves_by_itself_keeps_its_change(build):
    now = moved(SCENE, 3, 2)
    now[60:180, 100:200] = moved(SCENE, -3, 0)[60:180, 100:200]
    aligned = build.steady(SCENE, now)
    assert distance(aligned[:, :90], now[:, :90]) < 0.5
    assert distance(aligned[70:170, 110:190], now[70:170, 110:190]) > 10


def test_the_unseen_strip_comes_from_the_new_frame(build):
    now = moved(SCENE, 6, -4)
    aligned = build.steady(SCENE, now)
    np.testing.assert_array_equal(aligned[:, :5], now[:, :5])
    np.testing.assert_array_equal(aligned[-3:], now[-3:])


def test_identical_frames_and_padded_rows_change_nothing(build):
    np.testing.assert_array_equal(build.steady(SCENE, SCENE), SCENE)
    now = moved(SCENE, 2.5, 1, 1)
    np.testing.assert_array_equal(build.steady(SCENE, now, padding=7), build.steady(SCENE, now))


def test_blank_or_unrelated_pictures_fit_no_movement(build):
    black, white = (np.full(SHAPE, level, np.uint8) for level in (0, 255))
    for before, now in [
        (black, black),
        (white, SCENE),
        (SCENE, texture(SHAPE, 9, 2.5)),
        (SCENE, texture(SHAPE, 8, 0.5)),
    ]:
        assert build.steady(before, now) is None
