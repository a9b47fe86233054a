"""Each part of the method against its definition."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fightcam.phases import cuboids, geometry
from fightcam.phases.blobs import Rect
from fightcam.phases.features import Window, feature_names, summarise, word_counts
from fightcam.phases.hmm import EVIDENCE_WEIGHT, Hmm
from fightcam.phases.live import warning_times
from fightcam.phases.observer import PIXEL_MEASURES
from fightcam.training.phases.fitting import warning_threshold
from fightcam.training.phases.hierarchy import Hierarchy, describe, partitions, search, trees

seeds = st.integers(0, 10_000)


def find(video):
    finder = cuboids.CuboidFinder(video[0])
    for picture in video[1:]:
        finder.push(picture)
    return finder.find()


def test_the_printed_frequency_samples_as_ours():
    assert cuboids.gabor_pair(3, 4 / 3) == pytest.approx(cuboids.gabor_pair(3, cuboids.OMEGA), abs=1e-6)


def test_the_response_is_the_papers_equation():
    video = np.random.default_rng(0).integers(0, 256, (12, 30, 40), np.uint8)
    smooth = ndimage.gaussian_filter(video.astype(float), cuboids.SIGMA, mode="mirror", radius=4, axes=(1, 2))
    expected = sum(ndimage.convolve1d(smooth, taps, axis=0) ** 2 for taps in cuboids.gabor_pair())
    assert find(video).response == pytest.approx(expected[-1 - cuboids.DELAY], rel=1e-3, abs=1e-3)


def test_a_cuboid_marks_what_flickers_whatever_the_lighting():
    video = np.full((10, 40, 60), 40, np.uint8)
    video[:, 5:12, 5:12] = 90
    assert not len(find(video).points)
    video[::3, 19:22, 34:37] = 110
    dim, bright = find(video), find(video * 2 + 20)
    assert dim.points.tolist() == [[35, 20]]
    assert np.abs(dim.descriptors.astype(int) - bright.descriptors).max() <= 1


@given(seeds)
def test_cuboids_count_towards_their_nearest_word(seed):
    random = np.random.default_rng(seed)
    found, words = (
        random.integers(-127, 128, (20, 9), np.int8),
        random.normal(0, 50, (5, 9)).astype(np.float32),
    )
    owners, expected = random.integers(3, size=20), np.zeros((3, 5))
    for cuboid, owner in zip(found, owners, strict=True):
        expected[owner, np.linalg.norm(words - cuboid, axis=1).argmin()] += 1
    assert np.array_equal(word_counts(found, owners, 3, words), expected)


@given(seeds)
def test_features_are_what_their_names_say(seed):
    random = np.random.default_rng(seed)
    measures, counts = random.random((20, len(PIXEL_MEASURES))), random.integers(1, 5, (20, 3))
    pixels = random.random((20, 50))
    measures[:, -2], measures[:, -1] = pixels.mean(axis=1), (pixels**2).mean(axis=1)
    starts = random.integers(0, 17, 4)
    stops = random.integers(starts + 3, 21)
    for row, start, stop in zip(
        summarise(measures, counts, starts, stops, stops - 1), starts, stops, strict=True
    ):
        named = dict(zip(feature_names(PIXEL_MEASURES, 3), row, strict=True))
        seen = dict(zip(PIXEL_MEASURES, measures[start:stop].T, strict=True))
        expected = {
            "speed_mean": seen["speed"].mean(),
            "distance_min": seen["distance"].min(),
            "closing_speed_max": seen["closing_speed"].max(),
            "thrust_sd": seen["thrust"].std(),
            "overlap_now": seen["overlap"][-3:].mean(),
            "distance_moved": np.hypot(seen["vx"].mean(), seen["vy"].mean()),
            "response_mean": pixels[start:stop].mean(),
            "response_pooled_sd": pixels[start:stop].std(),
            "word_2": counts[start:stop, 2].sum() / counts[start:stop].sum(),
        }
        assert {name: named[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_a_window_stays_within_its_track():
    times_s, tracks = np.array([0, 0.1, 0.2, 0.3, 0.1, 0.2]), [slice(0, 4), slice(4, 6)]
    assert np.array_equal(Window(0.2).ranges(times_s, tracks), [[0, 0, 0, 1, 4, 4], [1, 2, 3, 4, 5, 6]])
    assert np.array_equal(Window(0.1, 0.1).ranges(times_s, tracks), [[0, 0, 1, 2, 4, 4], [2, 3, 4, 4, 6, 6]])


@pytest.mark.parametrize("size", [10, 80])
def test_pair_features_are_in_body_sizes(size):
    def body(x, speed):
        return geometry.Body(Rect(x * size, 0, (x + 0.4) * size, size), size, speed * size + 0j, ())

    bodies = {1: body(0, 1.5), 2: body(2, 0.5), 3: body(30, 0)}
    chaser, chased, loner = (geometry.pair_up(number, bodies) for number in bodies)
    assert (chaser.partner, chased.partner, loner.partner) == (2, 1, None)
    assert chaser.measures[:3] == pytest.approx((2, 1, 1.5))
    assert chased.measures[:3] == pytest.approx((2, 1, -0.5))


@given(seeds)
def test_the_markov_model_agrees_with_trying_every_path(seed):
    random = np.random.default_rng(seed)
    hmm = Hmm(random.dirichlet(np.ones(4)), random.dirichlet(np.ones(4), 4))
    answers = random.dirichlet(np.ones(4), 4)
    joint = np.zeros((4,) * 4)
    for path in product(range(4), repeat=4):
        prior = (hmm.start @ hmm.transitions)[path[0]] * hmm.transitions[path[:-1], path[1:]].prod()
        joint[path] = prior * (answers[range(4), path] ** EVIDENCE_WEIGHT).prod()
    assert joint[tuple(hmm.best_path(answers))] == pytest.approx(joint.max())
    assert hmm.filter(answers)[-1] == pytest.approx(joint.sum(axis=(0, 1, 2)) / joint.sum(), abs=1e-4)


def test_every_partition_and_tree_is_offered_once():
    assert len({frozenset(fork) for fork in partitions((0, 1, 2, 3))}) == 7
    assert len({describe(tree) for tree in trees((0, 1, 2, 3))}) == len(list(trees((0, 1, 2, 3)))) == 15


def test_the_search_ranks_all_trees_on_held_out_rows():
    random = np.random.default_rng(0)
    phases, rows = np.arange(400) % 4, np.arange(400)
    features = (np.eye(4)[phases] + random.normal(0, 0.3, (400, 4))).astype(np.float32)
    ranking = search(features, phases, [(rows[:200], rows[200:])])
    assert len(ranking) == 15
    assert list(ranking.values()) == sorted(ranking.values(), reverse=True)
    assert max(ranking.values()) > 0.9
    answers = Hierarchy.fit(next(iter(ranking)), features, phases, 10).probabilities(features)
    assert answers.sum(axis=1) == pytest.approx(1)
    assert max(search(random.permutation(features), phases, [(rows[:200], rows[200:])]).values()) < 0.36


@given(seeds, st.integers(0, 3))
def test_the_threshold_is_the_lowest_within_the_allowance(seed, hours):
    scored = [(np.arange(100.0), scores) for scores in np.random.default_rng(seed).uniform(0, 0.99, (2, 100))]
    threshold = warning_threshold(scored, hours * 3600 + 1)
    at, below = (
        sum(len(warning_times(*clip, t)) for clip in scored) for t in (threshold, threshold - 1.0001e-4)
    )
    assert at <= 2 * hours < below
