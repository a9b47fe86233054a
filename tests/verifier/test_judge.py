from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fightcam.detection.assessment import Assessment
from fightcam.detection.episodes import EpisodeRules, find_episodes
from fightcam.detection.scorer import Step, score_of
from fightcam.detection.verifier.candidates import GATE, Look, Proposer
from fightcam.detection.verifier.head import Lesson
from fightcam.detection.verifier.judge import Judge
from fightcam.detection.verifier.lines import Answer, ModelledLine
from fightcam.detection.verifier.queue import LookQueue
from fightcam.detection.verifier.sizes import FULL, LIGHT, VIDEO_WIDTH
from fightcam.detection.zones import Site
from fightcam.frames import Box, Frame
from support.verifier import HEAD, HEADS, embedding, look

RULES = EpisodeRules(score_of(1))


def judged(margins, look_s=0.8, heads=HEADS):
    """Wild motion throughout, with a look each second that has a margin; None asks for none."""
    line = ModelledLine(FULL, lambda one, _: embedding(margins[round(one.candidate.time_s)]), look_s)
    judge = Judge(heads, line)
    for tenth in range(10 * len(margins)):
        asks = tenth % 10 == 0 and margins[tenth // 10] is not None
        yield judge.push(Assessment(tenth / 10, 0.99), look(tenth / 10) if asks else None)
    yield from judge.finish()


def test_motion_alone_raises_nothing_unless_the_model_has_no_heads():
    assert max(one.score for one in judged([None, -1, -1, None])) == score_of(GATE)
    assert {one.score for one in judged([None, -1, -1, None], heads={})} == {0.99}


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
    proposer, time_s, candidates = Proposer(), 0, []
    for step_s, suspicion, moves in moments:
        time_s += step_s**3 + 0.07
        motion = Assessment(time_s, 0.5, Box(0, 0, 1, 1) if moves or step_s < 1 else None)
        candidates += filter(None, [proposer.push(Step(motion, suspicion))])
    assert all(one.suspicion >= GATE and len(one.times_s) == FULL.frames for one in candidates)
    for a, b in pairwise(candidates):
        assert b.peak_s > a.time_s
        assert b.time_s - a.time_s >= (0.49 if b.suspicion >= a.suspicion + 0.5 else 0.99)


def test_a_look_is_in_colour_from_the_full_picture_and_shows_nothing_ignored():
    picture = np.zeros((720, 1280, 3), np.uint8)
    picture[..., 2] = 200
    frames = [Frame(picture[..., 2], 0, picture.copy)] * FULL.frames
    candidate = replace(look(1).candidate, box=Box(0.4, 0.4, 0.2, 0.2))
    pictures = Look(candidate, frames, Site(ignore=[[(0.5, 0), (1, 0), (1, 1), (0.5, 1)]])).pictures(LIGHT)
    assert pictures.shape == (4, 160, 160, 3)
    assert (pictures[:, :, :75] == (0, 0, 200)).all() and (pictures[:, :, 85:] == 128).all()


GLANCING = HEADS | {LIGHT: replace(HEAD, floor=-1.0)}


def glanced(margins, heads=GLANCING, size=FULL, **options):
    """`margins` are the light and the full look's, by second. Returns the looks made, and the scores."""
    made = []

    def embed(one, asked):
        made.append((round(one.candidate.time_s), asked.name))
        return embedding(margins[made[-1][0]][asked == FULL])

    judge = Judge(heads, ModelledLine(size, embed), **options)
    tenths = range(10 * max(margins) + 30)
    asked = [look(tenth / 10) if tenth / 10 in margins else None for tenth in tenths]
    return made, [judge.push(Assessment(tenth / 10, 0.99), asked[tenth]) for tenth in tenths]


def test_a_busy_scene_gets_glances_and_a_fight_in_it_gets_full_looks():
    made, scores = glanced({0: (-3, -3), 1: (-3, -3), 2: (-3, -3), 3: (0, 2), 5: (-3, 2), 6: (-3, 2)})
    assert made == [
        (0, "full"),
        (1, "light"),
        (2, "light"),
        (3, "light"),
        (3, "full"),
        (5, "full"),
        (6, "full"),
    ]
    (episode,) = find_episodes(scores, RULES)
    assert episode.alert_s == pytest.approx(3 + 0.2 + 0.8 + RULES.min_duration_s)
    assert {one.look.to_s for one in scores if one.look and one.look.row is None} == {1, 2}


@pytest.mark.parametrize(("margin", "engaged"), [(-3, [True, False, False]), (2, [True, True, False])])
def test_it_is_engaged_while_it_waits_and_while_a_suspicious_verdict_stands(margin, engaged):
    judge, found = Judge(HEADS, ModelledLine(FULL, lambda *_: embedding(margin))), []
    for time_s, asked in ((0, look(0)), (1, None), (3, None)):
        judge.push(Assessment(time_s, 0.5), asked)
        found.append(judge.is_engaged)
    assert found == engaged


def test_after_a_quiet_spell_no_glance_delays_the_look():
    assert glanced({0: (-3, -3), 30: (-3, 2)})[0] == [(0, "full"), (30, "full")]


@pytest.mark.parametrize(
    "options",
    [
        {"heads": HEADS},
        {"glances": False},
        {
            "heads": GLANCING
            | {FULL: HEAD.taught(Lesson(np.ones((1, VIDEO_WIDTH)), np.ones(1), np.array([[8, 9]])))}
        },
    ],
    ids=["a model without a floor", "footage that is to teach", "a missed fight has been taught"],
)
def test_where_a_glance_could_mislead_there_is_none(options):
    assert glanced({0: (-3, -3), 1: (-3, -3)}, **options)[0] == [(0, "full"), (1, "full")]


def test_a_light_verifier_looks_only_once():
    made, scores = glanced({0: (-3, -3), 1: (0, 0), 2: (-3, -3)}, size=LIGHT)
    assert made == [(0, "light"), (1, "light"), (2, "light")]
    assert all(one.look.row is not None for one in scores if one.look)


def test_the_most_suspicious_camera_goes_first_and_starves_no_other():
    queue = LookQueue(lambda: True, lambda: None)
    quiet, *busy = (queue.line() for _ in range(4))
    quiet.ask(look(0, GATE))
    served = []
    while quiet.answer(0) is None and len(served) < 20:
        for index, line in enumerate(busy):
            line.ask(look(len(served), 2 - index / 10))
        queue.serve(lambda one: served.append(one.candidate.suspicion) or Answer(one, FULL, embedding(0)))
    assert served[0] == 2 and served[-1] == GATE and len(served) <= 8


def test_a_look_that_was_withdrawn_gets_no_answer():
    queue = LookQueue(lambda: True, lambda: None)
    line = queue.line()
    line.ask(look(0))
    queue.serve(lambda one: line.clear() or Answer(one, FULL, embedding(2)))
    assert (line.busy, line.answer(1)) == (False, None)
