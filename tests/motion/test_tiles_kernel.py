"""The tile step on every build, against the reference and against known mathematics."""

import functools

import cv2
import numpy as np
import pytest

from fightcam.motion.native import lib
from fightcam.motion.tiles import Change, TileStep, tile_grids
from support.builds import run_tiles
from support.textures import moved, restless, texture
from support.tiles_reference import ReferenceTileStep

SHAPE = (96, 128)
BLACK, WHITE = (np.full(SHAPE, level, np.uint8) for level in (0, 255))
TEXTURE = texture(SHAPE, contrast=25)
SHIFTS = [lib.FC_SHIFT_X, lib.FC_SHIFT_Y]
DRIFTS = [lib.FC_DRIFT_X, lib.FC_DRIFT_Y]


def assert_same_measures(actual, expected):
    """The fast logarithm and root err by 2e-5, and float32 by 1e-7 of a tile's brightness. Shifts get more
    room, because the top of a nearly flat parabola magnifies errors."""
    tolerance = np.where(np.isin(range(lib.FC_MEASURES), SHIFTS), 2e-2, 1e-3)
    np.testing.assert_allclose(actual / tolerance, expected / tolerance, rtol=0, atol=1)


def in_a_window(pictures):
    """Most of the frame stands still, or the step would take the change for the sensor's noise."""
    return [np.pad(picture, ((0, 0), (0, 128)), constant_values=128) for picture in pictures]


def inner_tiles(measures):
    """Level 0's moving tiles that lie well inside the window of `in_a_window`."""
    tiles = measures[: 11 * 31].reshape(11, 31, -1)[1:-1, 2:13].reshape(-1, lib.FC_MEASURES)
    assert np.mean(tiles[:, lib.FC_CHANGE] > 0) > 0.5
    return tiles[tiles[:, lib.FC_CHANGE] > 0]


@functools.cache
def footage(shape):
    frames = restless(shape, lib.FC_HISTORY + 6 if shape == SHAPE else 6)
    return frames, run_tiles(ReferenceTileStep(), frames)


@pytest.mark.parametrize("shape", [SHAPE, (64, 64), (80, 112), (240, 320), (64, 1024), (1024, 64)])
def test_agrees_with_the_reference(build, shape):
    frames, (changes, measures) = footage(shape)
    assert measures.any(axis=(0, 1)).all()
    actual_changes, actual_measures = build.tiles(frames)
    np.testing.assert_allclose(actual_changes, changes, rtol=1e-5)
    assert_same_measures(actual_measures, measures)


def test_agrees_with_the_reference_on_real_footage(data_dir):
    video = cv2.VideoCapture(str(min(data_dir.glob("hockey/fight/*.mp4"))))
    frames = [cv2.resize(video.read()[1][:, :, 1], (320, 240)) for _ in range(5)]
    actual, expected = (run_tiles(step, frames)[1] for step in (TileStep((240, 320)), ReferenceTileStep()))
    assert_same_measures(actual, expected)


@pytest.mark.parametrize("padding", [1, 64])
def test_padded_rows_change_nothing(build, padding):
    frames, _ = footage(SHAPE)
    np.testing.assert_equal(build.tiles(frames, padding), build.tiles(frames))


@pytest.mark.parametrize("frame", [BLACK, WHITE, TEXTURE], ids=["black", "white", "texture"])
def test_identical_frames_give_exactly_no_change(build, frame):
    changes, measures = build.tiles([frame] * 3)
    assert changes.tolist() == [list(Change(moving=0, changed=0, energy=0, likeness=1))] * 2
    assert not measures.any()


def test_extreme_frames_give_finite_measures(build):
    checkers = (np.indices(SHAPE).sum(axis=0) % 2 * 255).astype(np.uint8)
    frames = in_a_window([BLACK, WHITE, checkers, ~checkers, BLACK, TEXTURE, WHITE, checkers])
    changes, measures = build.tiles(frames)
    assert np.isfinite(changes).all()
    assert np.isfinite(measures).all()
    assert measures[..., lib.FC_AWAY_STEP].max() == 255


def test_a_tone_has_its_power_frequency_and_direction(build):
    y, x = np.indices(SHAPE)
    tone = np.rint(128 + 60 * np.cos(2 * np.pi * (3 * x + 2 * y) / 16)).astype(np.uint8)
    tiles = inner_tiles(build.tiles(in_a_window([BLACK + 128, tone]))[1][0])
    np.testing.assert_allclose(tiles[:, lib.FC_TEXTURE], 60 / 2, rtol=0.01)  # RMS over both frames
    # A Hann window spreads each frequency with a variance of a third of a bin along each axis.
    squared = 3**2 + 2**2 + 2 / 3
    np.testing.assert_allclose(tiles[:, lib.FC_FINENESS], squared / 40, rtol=0.01)
    np.testing.assert_allclose(tiles[:, lib.FC_STREAK_X], (3**2 - 2**2) / squared, rtol=0.01)
    np.testing.assert_allclose(tiles[:, lib.FC_STREAK_Y], 2 * 3 * 2 / squared, rtol=0.01)


@pytest.mark.parametrize("step", [(0.6, 0), (0, -0.6), (-0.5, 0.5)])
def test_a_small_step_is_the_drift(build, step):
    tiles = inner_tiles(build.tiles(in_a_window([TEXTURE, moved(TEXTURE, *step)]))[1][0])
    # The window stands still while the picture moves, and damping pulls towards zero: both shorten it.
    np.testing.assert_allclose(np.median(tiles[:, DRIFTS], axis=0), step, atol=0.15)
    assert np.median(tiles[:, lib.FC_EXPLAINED]) > 0.7


@pytest.mark.parametrize("step", [(2, 0), (-1, 3), (1.5, -2.5)])
def test_steady_motion_is_a_coherent_shift(build, step):
    frames = in_a_window([moved(TEXTURE, *np.multiply(step, index)) for index in range(3)])
    first, second = map(inner_tiles, build.tiles(frames)[1])
    assert not first[:, lib.FC_FOLLOWED].any()
    # The window favours overlap, which shortens a shift by about a seventh.
    np.testing.assert_allclose(np.median(second[:, SHIFTS], axis=0), step, rtol=0.2, atol=0.05)
    assert np.median(second[:, lib.FC_COHERENCE]) > 0.65


def test_going_back_and_forth_reverses_and_returns(build):
    frames = in_a_window([TEXTURE, moved(TEXTURE, 2, 1)] * 3)
    tiles = inner_tiles(build.tiles(frames)[1][-1])
    np.testing.assert_allclose(tiles[:, lib.FC_PERSISTENCE], -1, atol=1e-3)
    assert not tiles[:, lib.FC_AWAY_LEAST].any()
    assert tiles[:, lib.FC_AWAY_NEAR].all()


def test_a_mirror_only_turns_signs(build):
    frames, _ = footage(SHAPE)
    grids = tile_grids(SHAPE)
    firsts = np.cumsum([0, *map(np.prod, grids)])
    order = [
        first + np.arange(np.prod(grid)).reshape(grid)[:, ::-1]
        for first, grid in zip(firsts, grids, strict=False)
    ]
    mirrored = build.tiles([frame[:, ::-1] for frame in frames])[1][:, np.concatenate(order, axis=None)]
    mirrored[..., [lib.FC_DRIFT_X, lib.FC_SHIFT_X, lib.FC_STREAK_Y]] *= -1
    assert_same_measures(mirrored, build.tiles(frames)[1])


def test_a_picture_that_is_given_again_gives_what_a_copy_gives():
    pictures, _ = footage(SHAPE)
    keeping, copying = TileStep(SHAPE), TileStep(SHAPE)
    for first, second in [(0, 1), (2, 1), (0, 1), (1, 2), (2, 2), (2, 3), (3, 2), (4, 5)]:
        before, now = pictures[first], pictures[second]
        assert keeping.compare(before, now) == copying.compare(before.copy(), now.copy())
        np.testing.assert_array_equal(keeping.measure(), copying.measure())


def test_reset_forgets_every_earlier_frame():
    frames, _ = footage(SHAPE)
    step = TileStep(SHAPE)
    first = run_tiles(step, frames)
    step.reset()
    np.testing.assert_equal(run_tiles(step, frames), first)


@pytest.mark.parametrize("shape", [(48, 64), (64, 72), (64, 1040)])
def test_other_sizes_are_refused(shape):
    with pytest.raises(ValueError, match="multiples of 16"):
        TileStep(shape)
