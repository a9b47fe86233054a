from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fightcam.detection.assessment import Assessment
from fightcam.detection.episodes import EpisodeRules, find_episodes
from fightcam.detection.scorer import MotionResult, score_of
from fightcam.detection.verifier.candidates import GATE_MARGIN, LOOK_FRAMES, CandidateProposer
from fightcam.detection.verifier.client import OfflineClient
from fightcam.detection.verifier.evidence import EvidenceAccumulator
from fightcam.detection.verifier.head import Lesson, unit_rows
from fightcam.detection.verifier.queue import LookQueue
from fightcam.frames import Box
from fightcam.training.fight.heads import RULE
from support.verifier import HEAD, embedding, look

RULES = EpisodeRules(score_of(1))
TRAINED = replace(HEAD, rule=RULE)


def judged(margins, look_s=0.8, head=HEAD, tenths=10, made=None, motion_margins=None):
    """Wild motion throughout, and a look with a margin every so many `tenths`. None asks for none."""

    def embed(one):
        index = round(10 * one.candidate.time_s / tenths)
        ([] if made is None else made).append(index)
        return embedding(margins[index])

    evidence = EvidenceAccumulator(head, OfflineClient(embed, look_s))
    for tenth in range(tenths * len(margins)):
        index, asked = tenth // tenths, None
        if tenth % tenths == 0 and margins[index] is not None:
            asked = look(tenth / 10, motion_margins[index] if motion_margins else 1)
        yield evidence.push(Assessment(tenth / 10, 0.99), asked)
    yield from evidence.finish()


def test_motion_alone_raises_nothing_unless_the_model_has_no_head():
    assert max(one.score for one in judged([None, -1, -1, None])) == score_of(GATE_MARGIN)
    assert {one.score for one in judged([None, -1, -1, None], head=None)} == {0.99}


def test_a_second_look_confirms_a_doubtful_one_and_a_contrary_one_does_not():
    counts = [
        len(find_episodes(judged(margins), RULES)) for margins in ([1.1], [1.1, 1.1], [-1, 1.1], [-1, 1.5])
    ]
    assert counts == [0, 1, 0, 1]


@pytest.mark.parametrize("look_s", [0.1, 0.8, 1.5, 5])
def test_one_fight_is_one_event_however_slow_the_look(look_s):
    margins = [None] * 2 + [2, 2, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 2] * 3 + [None] * 20
    (episode,) = find_episodes(judged(margins, look_s), RULES)
    assert (episode.start_s, episode.alert_s) == pytest.approx((1.3, 2 + look_s + RULES.min_duration_s))
    assert 32 <= episode.end_s <= 37
    assert (episode.box, episode.zone) == (Box(0.1, 0.2, 0.3, 0.4), "door")


def test_the_last_look_is_waited_for_when_the_footage_ends():
    assessments = list(judged([2], look_s=5))
    assert len(find_episodes(assessments, RULES)) == 1
    assert sum(one.in_footage for one in assessments) == 10


def test_an_old_verdict_does_not_come_back_with_the_next_look():
    scores = [one.score for one in judged([2, None, None, None, -2])]
    assert max(scores[10:14]) > 0.99 and max(scores[20:]) < 0.5


@given(st.lists(st.tuples(st.floats(0.07, 1.5), st.floats(-1.3, 2), st.booleans()), max_size=200))
def test_looks_are_asked_for_at_a_bounded_rate_and_only_above_the_gate(moments):
    proposer, time_s, candidates = CandidateProposer(1.0), 0, []
    for step_s, motion_margin, moves in moments:
        time_s += step_s**3 + 0.07
        motion = Assessment(time_s, 0.5, Box(0, 0, 1, 1) if moves or step_s < 1 else None)
        candidates += filter(None, [proposer.push(MotionResult(motion, motion_margin))])
    assert all(
        one.motion_margin >= GATE_MARGIN and len(one.times_s) == len(one.boxes) == LOOK_FRAMES
        for one in candidates
    )
    for a, b in pairwise(candidates):
        assert b.peak_s > a.time_s
        assert b.time_s - a.time_s >= (0.49 if b.motion_margin >= a.motion_margin + 0.5 else 0.99)


def episodes(margins):
    return find_episodes(judged(margins, 0.4, TRAINED, 5), RULES)


def test_a_long_mild_fight_gets_through_where_one_odd_second_does_not():
    assert episodes([0] * 10 + [1.2, 1.2] + [0] * 10) == episodes([0.85] * 4) == []
    assert len(episodes([0.85] * 20)) == 1


@pytest.mark.parametrize("between", [[-3], [None] * 4], ids=["a plainly normal look", "calm"])
def test_evidence_does_not_add_up_across(between):
    assert episodes(([0.85] * 4 + between) * 6) == []


def test_a_long_fight_ends_soon_after_its_last_blow():
    (episode,) = episodes([3.5] * 30 + [-1] * 30)
    assert episode.end_s < 15.5


@given(st.lists(st.floats(-0.4, 3), min_size=1, max_size=20), st.integers(0, 19), st.floats(0, 1))
def test_a_higher_margin_never_lowers_the_evidence(margins, index, gain):
    higher = [margin + gain * (place == index) for place, margin in enumerate(margins)]
    assert RULE.evidence(margins) <= RULE.evidence(higher) + 1e-9 <= max(higher) + 0.4


def looks_made(margins, head=TRAINED, **options):
    made = []
    list(judged(margins, 0.4, head, 5, made, **options))
    return made


def test_plainly_normal_looks_are_spaced_out_unless_motion_leaps_or_a_lesson_says_otherwise():
    assert looks_made([-3] * 5 + [2] * 4) == [0, 3, 6, 7, 8]
    assert looks_made([-3] * 3, motion_margins=[0, 1, 1]) == [0, 1]
    bump = Lesson(unit_rows(embedding(-3)[None]), np.array([4.0]), np.array([[0.8, 0.9]]))
    assert looks_made([-3] * 3, TRAINED.taught(bump)) == [0, 1, 2]


@pytest.mark.parametrize(("margin", "engaged"), [(-3, [True, False, False]), (2, [True, True, False])])
def test_it_is_engaged_while_it_waits_and_while_a_suspicious_verdict_stands(margin, engaged):
    evidence, found = EvidenceAccumulator(HEAD, OfflineClient(lambda _: embedding(margin), 0.8)), []
    for time_s, asked in ((0, look(0)), (1, None), (3, None)):
        evidence.push(Assessment(time_s, 0.5), asked)
        found.append(evidence.is_active)
    assert found == engaged


def test_answers_that_were_not_collected_each_get_their_turn_also_without_frames():
    queue = LookQueue(lambda: True, lambda: None)
    client = queue.client()
    for time_s, margin in ((0, 2), (1, -3)):
        client.ask(look(time_s))
        queue.serve(lambda _, margin=margin: embedding(margin))
    evidence = EvidenceAccumulator(HEAD, client)
    assessments = [evidence.wait(2 + tenth / 10) for tenth in range(20)]
    assert len(find_episodes(assessments, RULES)) == 1
    assert {one.look.to_s for one in assessments if one.look} == {0, 1}
    assert evidence.push(Assessment(3, 0.5)).time_s == assessments[-1].time_s


def test_the_most_suspicious_camera_goes_first_and_starves_no_other():
    queue = LookQueue(lambda: True, lambda: None)
    quiet, *busy = (queue.client() for _ in range(4))
    quiet.ask(look(0, GATE_MARGIN))
    served = []
    while quiet.answer(0) is None and len(served) < 20:
        for index, client in enumerate(busy):
            client.ask(look(len(served), 2 - index / 10))
        queue.serve(lambda one: served.append(one.candidate.motion_margin) or embedding(0))
    assert served[0] == 2 and served[-1] == GATE_MARGIN and len(served) <= 8


def test_a_look_that_was_withdrawn_gets_no_answer():
    queue = LookQueue(lambda: True, lambda: None)
    client = queue.client()
    client.ask(look(0))
    queue.serve(lambda one: client.clear() or embedding(2))
    assert (client.busy, client.answer(1)) == (False, None)
