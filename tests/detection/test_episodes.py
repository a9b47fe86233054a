from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fightcam.detection.assessment import AnsweredLook, Assessment
from fightcam.detection.calibration import threshold_for_budget
from fightcam.detection.episodes import EpisodeRules, Episodes, find_episodes
from fightcam.detection.scorer import score_of
from fightcam.detection.trace import Trace, count_alarms

RULES = EpisodeRules(threshold=0.5, min_duration_s=2, release_s=3, cooldown_s=4)


def script(text):
    """One assessment a second; a digit is tenths of a score."""
    return [Assessment(time_s, int(digit) / 10) for time_s, digit in enumerate(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0990990990", []),
        ("0678900000", [(1, 3, 4, 0.9)]),
        ("6660060000", [(0, 2, 5, 0.6)]),
        ("666000777000", [(0, 2, 2, 0.6)]),
        ("66600077777", [(0, 2, 2, 0.6), (6, 9, 10, 0.7)]),
    ],
    ids=["too brief", "one fight", "a lull", "within the cooldown", "outlasts the cooldown"],
)
def test_episodes(text, expected):
    assert [(e.start_s, e.alert_s, e.end_s, e.score) for e in find_episodes(script(text), RULES)] == expected


scripts = st.lists(st.tuples(st.sampled_from("0459"), st.integers(1, 7))).map(
    lambda runs: script("".join(digit * length for digit, length in runs))
)
rules = st.builds(EpisodeRules, st.just(0.5), st.integers(0, 3), st.integers(0, 4), st.integers(0, 6))


@given(scripts, rules)
def test_every_start_has_one_end_and_obeys_the_rules(assessments, rules):
    episodes = Episodes(rules)
    changes = list(filter(None, [*map(episodes.push, assessments), episodes.close()]))
    for start, end in zip(changes[::2], changes[1::2], strict=True):
        assert start.end_s is None
        assert start.start_s + rules.min_duration_s <= start.alert_s == end.alert_s <= end.end_s
        assert all(a.score >= rules.threshold for a in assessments[start.start_s : start.alert_s + 1])
    for earlier, later in pairwise(changes[1::2]):
        assert later.alert_s >= earlier.end_s + rules.release_s + rules.cooldown_s


@given(scripts, rules)
def test_a_trace_gives_the_episodes_of_the_full_stream(assessments, rules):
    assert Trace.of(assessments).episodes(rules) == find_episodes(assessments, rules)


def looked(assessments, delay_s=0):
    return [replace(a, look=AnsweredLook(a.time_s - 2 * delay_s, a.time_s - delay_s)) for a in assessments]


@given(scripts, rules)
def test_a_trace_of_looks_gives_them_too(assessments, rules):
    assert Trace.of(looked(assessments)).episodes(rules) == find_episodes(looked(assessments), rules)


def test_weaker_looks_keep_a_fight_going_but_start_none():
    assert find_episodes(looked(script("3333333333")), RULES) == []
    (episode,) = find_episodes(looked(script("0066633333333366600000"), delay_s=1), RULES)
    assert (episode.start_s, episode.alert_s, episode.end_s) == (0, 4, 15)
    assert len(find_episodes(script("0066633333333366600000"), RULES)) == 2


def test_warm_up_gaps_and_the_wait_for_a_look_do_not_count_as_scored_time():
    footage = map(Assessment, [0, 1, 2, 50, 51], [0, 0.1, 0.1, 0, 0.1])
    assert Trace.of([*footage, Assessment(52, 0.1, in_footage=False)]).scored_s == 3


def bursts(seed, hours):
    """A burst every 20 s, whose margin is normally distributed."""
    margins = np.random.default_rng(seed).normal(0, 0.3, int(hours * 180))
    scores = np.full((len(margins), 20), 0.02)
    scores[:, :2] = np.array([score_of(margin) for margin in margins])[:, None]
    return [Trace(np.arange(scores.size, dtype=float), scores.ravel(), np.full(scores.size, np.nan))]


@pytest.mark.parametrize("hours", [1, 8], ids=["by the tail", "by counting"])
def test_the_proposed_threshold_meets_the_budget_on_new_footage(hours):
    rules, later = EpisodeRules(0), bursts(99, 60)
    thresholds = [threshold_for_budget(bursts(seed, hours), rules, per_hour=2) for seed in range(9)]
    rate = count_alarms(later, replace(rules, threshold=float(np.median(thresholds)))) / 60
    assert 1 < rate < 3
