"""The paper's step on every build, against the reference and against known mathematics."""

import functools
from itertools import pairwise

import cv2
import numpy as np
import pytest

from fightcam.motion import paper, paper_reference
from fightcam.motion.camera_motion import line_blur

Y, X = np.indices(paper.SHAPE)
BLACK, GRAY, WHITE = (np.full(paper.SHAPE, level, np.uint8) for level in (0, 128, 255))
NOISE = np.random.default_rng(1).integers(0, 256, paper.SHAPE, np.uint8)
SMOOTH = cv2.normalize(cv2.GaussianBlur(NOISE, (0, 0), 3), None, 0, 255, cv2.NORM_MINMAX)
CHECKERS = ((X + Y) % 2 * 255).astype(np.uint8)
FRAMES = [NOISE, SMOOTH, np.roll(SMOOTH, (3, 7), (0, 1)), BLACK, WHITE, NOISE, CHECKERS, SMOOTH, WHITE, BLACK]

# A float32 transform errs by about 1e-7 of the strongest amplitude, which for a white frame is 47,000
# times the noise floor's. Bins near the floor are then off by under 1%, and sums over them by far less.
TOLERANCE = 1e-3


def profiles(measures):
    return measures[paper.PROFILES].reshape(2, paper.ANGLES)


@functools.cache
def expected():
    return [paper_reference.measures(*pair) for pair in pairwise(FRAMES)]


def test_agrees_with_the_reference(build):
    np.testing.assert_allclose(build.paper(FRAMES), expected(), rtol=TOLERANCE)


@pytest.mark.parametrize("padding", [1, 64, 192])
def test_padded_rows_change_nothing(build, padding):
    np.testing.assert_array_equal(build.paper(FRAMES[:3], padding), build.paper(FRAMES[:3]))


@pytest.mark.parametrize("frame", [BLACK, WHITE, NOISE], ids=["black", "white", "noise"])
def test_identical_frames_give_exactly_no_change(build, frame):
    assert build.paper([frame, frame]).tolist() == [[0, 0, 1, 1, 1, 0] + [1] * 18]


def test_deceleration_is_acceleration_backwards(build):
    forward, backward = build.paper([NOISE, SMOOTH, NOISE])
    np.testing.assert_array_equal(profiles(forward), profiles(backward)[::-1])


@pytest.mark.parametrize(
    ("cycles_x", "cycles_y", "angle"), [(50, 0, 0), (60, 38, 2), (-16, 68, 5), (-110, 30, 8)]
)
def test_a_tone_has_its_power_and_direction(build, cycles_x, cycles_y, angle):
    tone = np.rint(128 + 100 * np.cos(2 * np.pi * (cycles_x * X / 320 + cycles_y * Y / 240))).astype(np.uint8)
    (measures,) = build.paper([GRAY, tone])
    # Parseval: all bins together hold the variance once for each pixel, and a disc is pi/4 of the bins.
    assert measures[paper.MEAN_POWER] == pytest.approx(100**2 / 2 / (np.pi / 4) / paper.NOISE_FLOOR, rel=0.01)
    # Only the line through the centre meets both of the tone's peaks.
    assert profiles(measures)[0].argmax() == angle


@pytest.mark.parametrize("angle", range(paper.ANGLES))
def test_a_blur_leaves_an_ellipse_across_its_direction(build, angle):
    direction = np.radians(20 * angle + 90)
    blurred = cv2.filter2D(NOISE, -1, line_blur(15 * np.cos(direction), 15 * np.sin(direction)))
    (measures,) = build.paper([NOISE, blurred])
    assert profiles(measures)[0].argmax() == angle
    assert measures[paper.KURTOSIS][0] > 5
    assert measures[paper.AXIS_RATIO][0] > 3
    assert measures[paper.MEAN_POWER] < 0.3


def test_outer_energy_weighs_the_border_alone(build):
    corner, centre = BLACK.copy(), BLACK.copy()
    corner[-1, -1] = centre[119, 159] = 240
    assert build.paper([BLACK, corner])[0, paper.OUTER_ENERGY] == pytest.approx(240 / BLACK.size)
    assert build.paper([BLACK, centre])[0, paper.OUTER_ENERGY] == pytest.approx(0, abs=1e-9)
    # A Hann window's mean is a half along each axis.
    assert build.paper([BLACK, WHITE])[0, paper.OUTER_ENERGY] == pytest.approx(255 * 0.75, rel=1e-4)
