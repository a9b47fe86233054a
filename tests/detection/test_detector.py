from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from fightcam.detection.appearance import describe
from fightcam.detection.detector import CALM_BATCH_S, EXAMPLES, STILL_BATCH_S, Detector, load_fight_model
from fightcam.detection.episodes import EpisodeRules, find_episodes
from fightcam.detection.observers import APPEARANCE_EVERY_S, MIN_ANALYSIS_STEP_S
from fightcam.detection.scorer import discount_widespread_motion
from fightcam.detection.zones import WatchedArea
from fightcam.errors import ModelError
from fightcam.frames import Frame
from fightcam.motion.regions import CENTRE, REGION_COLUMNS
from fightcam.motion.sampler import resized
from fightcam.sources.demo import BRAWL_END_S, BRAWL_START_S, demo_frames
from fightcam.training.export import save_model
from fightcam.training.fight.classifiers import Svm
from fightcam.training.fight.fitting import FittedDetector
from fightcam.training.nuisances import NUISANCES
from support.footage import as_frames, patch_pictures, texture

WHOLE = [(0, 0), (1, 0), (1, 1), (0, 1)]
LEFT_EDGE = [(0, 0), (0.1, 0), (0.1, 1), (0, 1)]
THE_REST = [(0.1, 0), (1, 0), (1, 1), (0.1, 1)]


@cache
def scene():
    return [Frame(resized(frame.gray, (240, 320)), frame.time_s) for frame in demo_frames()]


def brawl():
    return [frame for frame in scene() if BRAWL_START_S <= frame.time_s < BRAWL_END_S]


def walking():
    return [frame for frame in scene() if frame.time_s < BRAWL_START_S - 1]


def episodes(frames, **site):
    model = load_fight_model()
    return find_episodes(Detector(model, **site).assess(frames), EpisodeRules(model.threshold))


def test_the_simulated_brawl_is_one_episode():
    (episode,) = episodes(scene())
    assert BRAWL_START_S < episode.alert_s < BRAWL_START_S + 3
    assert BRAWL_END_S - 2 < episode.end_s < BRAWL_END_S + 3
    x, y, width, height = episode.box
    assert 0 < x < 0.5 < x + width < 1 and 0 <= y < y + height <= 1


def test_frames_may_wait_only_while_nothing_is_suspicious():
    detector = Detector(load_fight_model())
    still = [Frame(scene()[0].gray, index / 10 - 3) for index in range(30)]
    rests_s = {
        frame.time_s: detector.batch_s
        for frame, assessed in detector.assess_frames(still + scene())
        if assessed
    }
    assert rests_s[-3] == MIN_ANALYSIS_STEP_S and max(rests_s.values()) == STILL_BATCH_S
    assert CALM_BATCH_S in {rests_s.get(frame.time_s) for frame in walking()}
    assert {rests_s.get(frame.time_s) for frame in brawl()[20:-20]} == {None, MIN_ANALYSIS_STEP_S}


def test_an_event_names_its_zone():
    assert [episode.zone for episode in episodes(brawl(), zones={"edge": LEFT_EDGE, "street": THE_REST})] == [
        "street"
    ]


@pytest.mark.parametrize(
    "site", [{"zones": {"edge": LEFT_EDGE}}, {"ignore": [THE_REST]}, {"ignore": [WHOLE, WHOLE]}]
)
def test_a_fight_outside_the_zones_or_under_a_mask_is_ignored(site):
    assert episodes(brawl(), **site) == []


@pytest.mark.parametrize("name", NUISANCES)
def test_a_harsh_nuisance_raises_nothing_and_a_mild_one_hides_no_fight(name):
    still = as_frames([scene()[0].gray] * 160, 20)
    assert episodes(NUISANCES[name](still, np.random.default_rng(1), 1)) == []
    assert episodes(NUISANCES[name](walking(), np.random.default_rng(1), 1)) == []
    assert len(episodes(NUISANCES[name](brawl(), np.random.default_rng(1), 0.3))) == 1


def test_a_region_is_discounted_only_when_several_places_elsewhere_look_alike():
    places = np.zeros((4, REGION_COLUMNS), np.float32)
    margins = np.ones(4, np.float32)
    assert discount_widespread_motion(margins, places).tolist() == [1, 1, 1, 1]
    places[:, CENTRE] = [(0.1, 0.1), (0.9, 0.1), (0.1, 0.9), (0.9, 0.9)]
    assert discount_widespread_motion(margins[:2], places[:2]).tolist() == [1, 1]
    assert discount_widespread_motion(margins, places).max() < 0


def test_cuts_raise_nothing():
    shots = [picture for seed in range(12) for picture in patch_pictures(seed, False, 2 + seed)]
    jumps = [frame.gray for start in (60, 0, 90, 30, 70, 10) for frame in walking()[start : start + 16]]
    assert episodes(as_frames(shots)) == episodes(as_frames(jumps, 20)) == []


def test_the_window_starts_again_after_a_cut_a_gap_a_reset_clock_or_a_new_size():
    rng = np.random.default_rng(0)
    a, b, wide = texture(rng, (240, 320), 4), texture(rng, (240, 320), 4), texture(rng, (180, 320), 4)
    parts = [(a, 0), (b, 1), (b, 60), (b, 0), (wide, 1)]
    frames = [Frame(picture, start + index / 8) for picture, start in parts for index in range(8)]
    assert [a.ready for a in Detector(load_fight_model()).assess(frames)] == ([False] * 4 + [True] * 4) * 5


def test_a_mirror_and_padded_rows_change_little():
    def scores(change):
        frames = (Frame(change(frame.gray), frame.time_s) for frame in brawl())
        return np.array([assessment.score for assessment in Detector(load_fight_model()).assess(frames)])

    plain = scores(np.asarray)
    assert np.array_equal(scores(lambda gray: np.pad(gray, ((0, 0), (0, 64)))[:, :320]), plain)
    assert np.abs(scores(np.fliplr) - plain).mean() < 0.03


@pytest.mark.parametrize("shape", [(2, 2), (9, 2000), (1001, 333), (1080, 1920)])
def test_any_size_gives_finite_scores(shape):
    rng = np.random.default_rng(0)
    frames = as_frames(rng.integers(100, 140, shape, np.uint8) for _ in range(8))
    scores = [assessment.score for assessment in Detector(load_fight_model()).assess(frames)]
    assert scores and all(0 <= score <= 1 for score in scores)


def test_the_second_stage_is_rate_bound_and_idle_on_a_still_scene(monkeypatch):
    looks = []
    monkeypatch.setattr("fightcam.detection.appearance.describe", lambda *a: looks.append(1) or describe(*a))
    episodes(as_frames([scene()[0].gray] * 30))
    assert looks == []
    episodes(brawl())
    assert 1 < len(looks) <= (BRAWL_END_S - BRAWL_START_S) / APPEARANCE_EVERY_S


def test_the_shipped_model_is_compact():
    assert len(load_fight_model().content) < 1_200_000  # half of it is reference fights


@pytest.mark.parametrize("fault", ["swapped", "features"])
def test_a_model_with_swapped_labels_or_for_other_features_is_refused(tmp_path, fault):
    shipped = load_fight_model()
    svm, features = Svm.from_model(shipped), shipped.card.features
    if fault == "swapped":
        svm = replace(svm, weights=-svm.weights, bias=-svm.bias)
    else:
        features = features | {"version": 99}
    save_model(FittedDetector(features, svm, shipped.array(EXAMPLES), None).model(0.5), tmp_path / "m.tflite")
    with pytest.raises(ModelError, match=fault):
        load_fight_model(tmp_path / "m.tflite")


@pytest.mark.parametrize("order", [1, -1])
def test_a_zone_inside_another_is_the_one_that_is_named(order):
    zones = [
        ("room", [(0, 0), (1, 0), (1, 1), (0, 1)]),
        ("till", [(0.4, 0.4), (0.6, 0.4), (0.6, 0.6), (0.4, 0.6)]),
    ]
    site = WatchedArea(dict(zones[::order]))
    assert [site.zone_at(x, 0.5) for x in (0.41, 0.5, 0.3)] == ["till", "till", "room"]
