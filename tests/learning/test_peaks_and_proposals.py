"""With the shipped model's reference fights."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fightcam.detection.assessment import Assessment
from fightcam.detection.detector import load_fight_model
from fightcam.detection.episodes import EpisodeRules, find_episodes
from fightcam.detection.scorer import margin_of, score_of
from fightcam.detection.verifier.head import NO_LOOKS
from fightcam.frames import Box
from fightcam.learning.activity import DAY_S, Activity, BusyTimer
from fightcam.learning.clusters import cluster
from fightcam.learning.peaks import SitePeak, peaks_of
from fightcam.learning.site_model import SiteModel

RULES = EpisodeRules(0.9)
MODEL = load_fight_model()
NEW = SiteModel.of(MODEL, True, MODEL.threshold, [], Activity({}))
CORNER = Box(0.7, 0.1, 0.2, 0.2)
OPEN_S = 8 * 3600


def peaks(scores, label=None):
    return [SitePeak(0, score, NO_LOOKS, CORNER, label=label) for score in scores]


def tail(count, spread):
    """The scores that so many peaks of a Gaussian tail can be expected to have."""
    return [score_of((-spread * np.log((rank + 0.5) / count)) ** 0.5) for rank in range(count)]


def site(found, days=28, threshold=MODEL.threshold):
    return replace(
        NEW, peaks=found, activity=Activity(dict.fromkeys(range(days), OPEN_S)), threshold=threshold
    )


@given(st.lists(st.lists(st.floats(0.5, 0.99), min_size=1, max_size=8), max_size=5), st.floats(0.5, 0.99))
def test_a_peak_is_an_alarm_at_every_threshold_up_to_its_score(bursts, threshold):
    scores = [score for burst in bursts for score in (*burst, *[0.1] * 100)]
    stream = [Assessment(index / 10, score) for index, score in enumerate(scores)]
    alarms = find_episodes(stream, replace(RULES, threshold=threshold))
    assert sum(peak.score >= threshold for peak in peaks_of(stream, RULES)) == len(alarms)


@given(
    st.lists(st.floats(0.5, 1), max_size=60),
    st.integers(0, 28),
    st.sampled_from([None, "false_alarm"]),
    st.floats(NEW.floor, 0.98),
    st.floats(0.1, 1000),
)
def test_a_move_is_small_and_stays_between_the_floor_and_a_fifth_of_the_fights(
    scores, days, label, now, budget
):
    model = site(peaks(scores, label), days, now)
    proposal, moved = model.proposal(budget), model.next_threshold(budget)
    assert proposal.trade(proposal.threshold).caught >= 0.8 * NEW.references.caught(MODEL.threshold)
    assert abs(margin_of(moved) - margin_of(now)) < 0.102
    assert NEW.floor <= moved <= max(now, proposal.threshold)


def test_a_quiet_site_gets_a_proposal_after_two_days_which_tightens_with_the_weeks():
    two_whole_days = Activity({2: OPEN_S, 1: OPEN_S, 0: 60})
    assert site([], 2).proposal(1).too_short and site([], 2).proposal(1).threshold == MODEL.threshold
    first = replace(NEW, activity=two_whole_days).proposal(1)
    assert not first.too_short and NEW.floor < first.threshold < MODEL.threshold
    early, late = (site(peaks(tail(3 * days, 0.1)), days).proposal(1) for days in (3, 28))
    right = score_of((0.1 * np.log(21)) ** 0.5)
    assert right <= late.threshold < early.threshold < MODEL.threshold and late.threshold < right + 0.03
    assert late.expected[0] < late.expected[1] < min(late.expected[2], 1)


def test_a_threshold_rises_as_far_as_it_must():
    proposal = site(peaks(tail(200, 0.2)), threshold=0.6).proposal(1)
    trade = proposal.trade(proposal.threshold)
    assert trade.alarms in (3, 4) and not proposal.too_lively
    assert trade.interval[0] < trade.per_week == trade.alarms / 4 < trade.interval[1]


@pytest.mark.parametrize("label", ["fight", None])
@pytest.mark.parametrize("normal", [0, 100])
def test_fights_do_not_talk_it_up_marked_or_not(label, normal):
    ordinary, fights = peaks(tail(normal, 0.1)), peaks([0.96, 0.98, 0.99, 0.995, 0.999, 0.9999], label)
    without = site(ordinary).proposal(1).threshold
    proposal = site(ordinary + fights, threshold=without).proposal(1)
    assert proposal.threshold == without and proposal.outliers == ([] if label else fights[::-1])


def test_unmarked_alerts_that_are_too_many_to_be_fights_do():
    assert site(peaks(np.linspace(0.94, 0.965, 90))).proposal(1).threshold > 0.964


@given(st.lists(st.floats(0.5, 0.9), max_size=40), st.integers(2, 60), st.sampled_from([0, 300]))
def test_a_holiday_does_not_talk_it_down(scores, holiday, cleaner_s):
    days = {ago: OPEN_S if ago >= holiday else cleaner_s for ago in range(holiday + 28)}
    model = replace(NEW, peaks=peaks(scores), activity=Activity(days))
    assert model.next_threshold(1) >= MODEL.threshold
    assert model.activity.days <= max(28 - holiday, 0) + 0.3


def test_only_the_minute_after_motion_is_busy():
    timer = BusyTimer()
    moments = [
        Assessment(time_s, 0.1, CORNER if 100 <= time_s <= 110 else None) for time_s in range(0, 500, 5)
    ]
    assert sum(map(timer.push, moments)) == 70
    assert timer.push(Assessment(DAY_S, 0.1, CORNER)) == 0


def test_short_footage_silences_only_what_it_has_seen_and_no_likely_fight():
    proposal = site(peaks([0.7, 0.997]), days=1, threshold=0.6).proposal(1)
    assert (proposal.threshold, [peak.score for peak in proposal.outliers]) == (0.701, [0.997])


def test_a_view_that_is_too_lively_is_called_so_with_its_place():
    proposal = site(peaks(tail(200, 1.5), "false_alarm")).proposal(1)
    assert proposal.too_lively and proposal.threshold == NEW.references.ceiling(MODEL.threshold)
    assert proposal.ignore == pytest.approx(CORNER)
    assert cluster([CORNER, Box(0, 0, 0.2, 0.2), Box(0.4, 0.7, 0.2, 0.2)]) is None


def test_motion_alone_never_goes_under_the_models_threshold_by_itself():
    alone = SiteModel.of(MODEL, False, MODEL.threshold, [], site([]).activity)
    assert alone.next_threshold(7) == MODEL.threshold > site([]).next_threshold(7)
