from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fightcam.detection.assessment import Assessment
from fightcam.detection.episodes import EpisodeRules, find_episodes
from fightcam.detection.scorer import margin_of
from fightcam.frames import Box
from fightcam.learning.peaks import peaks_of
from fightcam.learning.proposal import cluster, propose
from fightcam.learning.references import ReferenceFights

RULES = EpisodeRules(0.9)
SCORES = np.linspace(0.5, 0.999, 1000)
REFERENCES = ReferenceFights(
    np.zeros((1000, 1)), np.array([margin_of(one) for one in SCORES]), np.zeros(1000), 1000
)
CEILING = REFERENCES.max_threshold(0.9)
CORNER = Box(0.7, 0.1, 0.2, 0.2)


def proposed(scores, weeks=4, per_week=1, present=0.9, label=None, more=()):
    peaks = [SimpleNamespace(score=score, box=CORNER, label=label) for score in scores]
    return propose([*peaks, *more], weeks, per_week, present, 0.9, REFERENCES, 0.5)


@given(st.lists(st.lists(st.floats(0.5, 0.99), min_size=1, max_size=8), max_size=5), st.floats(0.5, 0.99))
def test_a_peak_is_an_alarm_at_every_threshold_up_to_its_score(bursts, threshold):
    scores = [score for burst in bursts for score in (*burst, *[0.1] * 100)]
    stream = [Assessment(index / 10, score) for index, score in enumerate(scores)]
    alarms = find_episodes(stream, replace(RULES, threshold=threshold))
    assert sum(peak.score >= threshold for peak in peaks_of(stream, RULES)) == len(alarms)


@given(
    st.lists(st.floats(0.5, 0.9999), max_size=30), st.floats(0.01, 8), st.sampled_from([None, "false_alarm"])
)
def test_no_proposal_loses_more_than_two_in_a_hundred(scores, weeks, label):
    proposal = proposed(scores, weeks, label=label)
    assert proposal.trade(proposal.threshold).caught >= 0.98 * REFERENCES.caught(0.9)
    assert proposal.threshold >= 0.9 or (weeks >= 3 and proposal.trade(proposal.threshold).per_week <= 1)


def test_a_quiet_site_gets_a_lower_threshold_but_only_after_long_enough():
    scores = np.linspace(0.55, 0.7, 16)
    assert proposed(scores).threshold == pytest.approx(0.661, abs=0.0011)
    assert proposed(scores, weeks=2).threshold == 0.9


def test_a_threshold_rises_as_far_as_it_must():
    proposal = proposed(np.linspace(0.6, 0.8, 21), present=0.6)
    assert proposal.threshold == pytest.approx(0.761, abs=0.0011) and not proposal.remaining
    trade = proposal.trade(proposal.threshold)
    assert (trade.alarms, trade.per_week) == (4, 1) and trade.interval == pytest.approx(
        (0.27, 2.56), abs=0.02
    )


def test_fights_and_unreviewed_outliers_do_not_set_the_threshold():
    fight, unnoticed = (SimpleNamespace(score=0.997, box=None, label=label) for label in ("fight", None))
    proposal = proposed([0.7], weeks=0.01, more=[fight, unnoticed])
    assert (proposal.threshold, proposal.outliers, proposal.remaining) == (0.9, [unnoticed], [unnoticed])
    assert proposed([0.55, 0.56, 0.88], weeks=0.01, present=0.6).threshold == 0.6


def test_what_the_guard_leaves_uncured_is_named_with_its_place():
    proposal = proposed([0.9005, 0.99, 0.99, 0.995], weeks=0.1, label="false_alarm")
    assert 0.9 < proposal.threshold <= CEILING and len(proposal.remaining) == 3
    assert proposal.ignore == pytest.approx(CORNER)
    assert cluster([CORNER, Box(0, 0, 0.2, 0.2), Box(0.4, 0.7, 0.2, 0.2)]) is None
