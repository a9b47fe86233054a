import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fightcam.shots.appearance import GABOR_CYCLES_PER_PIXEL, colour_histogram, gabor_energies
from fightcam.shots.motion import NAMES, describe_motion
from fightcam.shots.sift import bags_of_words, dense_sift, harris_laplace, harris_sift
from support.film import as_frames, backdrop, shot


@given(arrays(np.uint8, (5, 7, 3)))
def test_colour_histogram_agrees_with_numpy(bgr):
    expected, _ = np.histogramdd(bgr[..., ::-1].reshape(-1, 3), 4, [(0, 256)] * 3)
    np.testing.assert_allclose(colour_histogram(bgr), expected.ravel() / 35, atol=1e-6)


@pytest.mark.parametrize("scale", range(5))
@pytest.mark.parametrize("orientation", [0, 3, 4, 7])
def test_a_grating_excites_its_own_gabor_filter(scale, orientation):
    y, x = np.mgrid[:240, :320]
    angle = orientation * np.pi / 8
    phase = 2 * np.pi * GABOR_CYCLES_PER_PIXEL[scale] * (x * np.cos(angle) + y * np.sin(angle))
    energies = gabor_energies((128 + 102 * np.cos(phase)).astype(np.uint8))
    assert energies.shape == (40,)
    assert energies.argmax() == 8 * scale + orientation
    # A complex filter passes half the amplitude. Some leaks away in the mirrored border.
    assert energies.max() == pytest.approx(102 / 255 / 2, rel=0.2)


@pytest.mark.parametrize("sigma", [1.68, 2.35, 3.29, 4.61])
def test_harris_laplace_finds_a_blob_at_its_own_scale(sigma):
    y, x = np.mgrid[:100, :120]
    gray = (30 + 200 * np.exp(-((x - 70) ** 2 + (y - 40) ** 2) / (2 * sigma**2))).astype(np.uint8)
    np.testing.assert_allclose(harris_laplace(gray)[0], (70, 40, sigma), atol=0.1)


def test_a_straight_edge_has_no_corner():
    gray = np.zeros((80, 80), np.uint8)
    gray[:, 40:] = 200
    assert harris_sift(gray).shape == (0, 128)


def test_dense_sift_moves_with_the_picture():
    gray = cv2.cvtColor(backdrop(1, (96, 104)), cv2.COLOR_BGR2GRAY)
    left, right = (dense_sift(part.copy()).reshape(11, 11, 128) for part in (gray[:, :96], gray[:, 8:]))
    assert left[5, 6].any()
    np.testing.assert_allclose(left[5, 6], right[5, 5], atol=1)


def test_a_fuzzy_bag_shares_what_a_hard_bag_gives_to_one_word():
    vocabulary = np.repeat([[0], [20], [200]], 128, axis=1)
    hard, fuzzy = bags_of_words(np.full((1, 128), 9, np.uint8), vocabulary)
    assert hard.tolist() == [1, 0, 0]
    assert 0.5 < fuzzy[0] < 0.6
    assert fuzzy[1] == pytest.approx(1 - fuzzy[0])


@given(st.integers(0, 12), st.integers(0, 99))
def test_a_bag_sums_to_one_unless_it_is_empty(count, seed):
    random = np.random.default_rng(seed)
    bags = bags_of_words(random.integers(0, 256, (count, 128), np.uint8), random.integers(0, 256, (9, 128)))
    np.testing.assert_allclose(np.sum(bags, axis=1), min(count, 1), atol=1e-5)


def test_jerking_is_less_coherent_than_gliding():
    calm, violent = (describe_motion(as_frames(shot(3, 50, kind))) for kind in (False, True))
    place = NAMES.index("coherence")
    assert violent.shape == (len(NAMES),)
    assert 0 < violent[place] < calm[place] - 0.1


@pytest.mark.parametrize("count", [1, 30])
def test_a_still_picture_has_no_motion(count):
    assert not describe_motion(as_frames([backdrop(1)] * count)).any()
