"""Region features on every build, against the reference and against scenes whose motion is known."""

import functools

import numpy as np
import pytest

from fightcam.motion import regions
from fightcam.motion.regions import RegionFinder, tile_centres
from fightcam.motion.tiles import TileStep
from support.builds import run_regions, run_tiles
from support.regions_reference import ReferenceRegionFinder
from support.textures import patch_along, restless

SHAPE = (96, 128)
TOLERANCE = 2e-4  # float32 sums of a few hundred terms, some of them under a square root


def measures_of(frames):
    return run_tiles(TileStep(frames[0].shape), frames)[1]


def assert_same_regions(actual, expected, tolerance=TOLERANCE):
    for actual_frame, expected_frame in zip(actual, expected, strict=True):
        for ours, theirs in zip(actual_frame, expected_frame, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=tolerance, strict=False)


@functools.cache
def footage(shape, step_s):
    """Motion, then a rest long enough to forget it, then motion again."""
    moving = measures_of(restless(shape, 10))
    measures = np.concatenate([moving, np.zeros_like(moving), moving[:3]])
    return measures, run_regions(ReferenceRegionFinder(shape), measures, step_s)


@pytest.mark.parametrize(
    ("shape", "step_s"), [(SHAPE, 0.1), (SHAPE, 0.9), ((64, 64), 0.08), ((80, 208), 0.25)]
)
def test_agrees_with_the_reference(build, shape, step_s):
    measures, expected = footage(shape, step_s)
    assert max(len(features) for features, _, _ in expected) >= 3
    assert_same_regions(build.regions(shape, measures, step_s), expected)


def test_only_allowed_pixels_hold_a_centre():
    measures, unrestricted = footage(SHAPE, 0.1)
    allowed = np.indices(SHAPE)[1] < 56
    actual = run_regions(RegionFinder(SHAPE, allowed), measures, 0.1)
    assert_same_regions(
        actual, run_regions(ReferenceRegionFinder(SHAPE, allowed[*tile_centres(SHAPE).T]), measures, 0.1)
    )
    rightmost, otherwise = (
        np.concatenate([places[:, regions.CENTRE] for _, places, _ in results])[:, 0].max()
        for results in (actual, unrestricted)
    )
    assert rightmost < 56 / 128 < otherwise


def test_a_still_scene_has_no_region_and_motion_is_forgotten(build):
    measures, _ = footage(SHAPE, 0.9)
    for still in (np.zeros_like(measures[:2]), np.concatenate([measures[:9], np.zeros_like(measures)])):
        features, _, heat = build.regions(SHAPE, still, 0.9)[-1]
        assert len(features) == 0
        assert not heat.any()


def test_a_mirror_changes_no_feature(build):
    frames = restless(SHAPE, 14)[:10]
    plain, mirrored = (
        build.regions(SHAPE, measures_of(view), 0.1)[-1] for view in (frames, [f[:, ::-1] for f in frames])
    )
    assert len(plain[0]) >= 3
    np.testing.assert_allclose(mirrored[0], plain[0], atol=1e-3)
    np.testing.assert_allclose(mirrored[2][:, ::-1], plain[2], atol=1e-3)


def test_jerking_is_more_restless_than_gliding_and_its_box_covers_it(build):
    def busiest(path):
        """The last feature is the unrest."""
        features, places, _ = build.regions(SHAPE, measures_of(patch_along(SHAPE, path)), 0.1)[-1]
        return features[0, -1], places[0]

    jerking, place = busiest(np.random.default_rng(0).integers(-4, 5, (12, 2)) + np.array([70, 20]))
    gliding, _ = busiest([(40 + 2 * index, 20) for index in range(12)])
    assert jerking > 1.2 * gliding
    left, top, right, bottom = place[regions.CORNERS]
    assert 0.4 < left < 90 / 128 < right
    assert top < 40 / 96 < bottom


def test_reset_forgets_every_earlier_frame():
    measures, _ = footage(SHAPE, 0.1)
    finder = RegionFinder(SHAPE)
    first = run_regions(finder, measures, 0.1)
    finder.reset()
    assert_same_regions(run_regions(finder, measures, 0.1), first, tolerance=0)
