"""On the shipped head and its real reference fights."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fightcam.detection.detector import load_fight_model
from fightcam.detection.scorer import margin_of
from fightcam.detection.verifier.head import look_rows, read_head, unit_rows
from fightcam.learning.lessons import fit_lesson
from fightcam.learning.references import read_references

MODEL = load_fight_model()
HEAD = read_head(MODEL)
REFERENCES, MODEL_THRESHOLD = read_references(MODEL, HEAD), MODEL.threshold


def look(row, lead):
    """A peak of one look in this direction, this far above the threshold."""
    row = np.pad(row, (0, len(HEAD.mean) - len(row)))
    one = look_rows((row * 20 * HEAD.scale + HEAD.mean)[None])
    one["carried"] = margin_of(MODEL_THRESHOLD) + lead - HEAD.evidence(one)[0]
    return one


def room(seed, count, likeness=0.7):
    rows = unit_rows(np.random.default_rng(seed).normal(size=(count + 1, HEAD.embedder.compared_width)))
    return unit_rows(likeness**0.5 * rows[0] + (1 - likeness) ** 0.5 * rows[1:])


def raised(peaks, false_alarms=(), fights=()):
    head = HEAD.taught(fit_lesson(HEAD, REFERENCES, false_alarms, fights, MODEL_THRESHOLD))
    return [bool(head.evidence(peak).max() >= margin_of(MODEL_THRESHOLD)) for peak in peaks]


def test_marks_that_agree_cure_their_like_and_nothing_else():
    alarms = [look(row, 0.4) for row in room(0, 8)]
    elsewhere, plain_fight = look(room(1, 1)[0], 0.1), look(room(0, 9)[8], 1.5)
    assert raised([*alarms, elsewhere, plain_fight], alarms[:3]) == [False] * 8 + [True, True]


def test_one_wrong_mark_costs_no_other_fight_of_the_room():
    first, second, wrong, other = room(0, 4)
    fights = [look(wrong, 2), look(other, 1.2)]
    assert raised(fights, fights[:1]) == [False, True]
    assert raised(fights, [look(first, 0.1), look(second, 0.2), fights[0]]) == [False, True]


def test_marked_near_misses_lower_nothing_but_themselves():
    *quiet, fight = room(0, 9, likeness=0.6)
    assert raised([look(fight, 0.05)], [look(row, -0.3) for row in quiet]) == [True]


def test_a_taught_fight_is_caught_though_it_is_never_cropped_the_same_again():
    (first, again), other = room(2, 2, likeness=0.82), room(3, 1)[0]
    assert raised([look(again, -3), look(other, -0.05)], fights=[look(first, -2.5)]) == [True, False]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.booleans(), st.floats(-3, 3)), min_size=1, max_size=12), st.floats(0.3, 1))
def test_every_marked_fight_is_caught_whatever_else_is_marked(marks, likeness):
    rows = room(0, len(marks), likeness)
    false_alarms, fights = (
        [look(row, lead) for row, (is_fight, lead) in zip(rows, marks, strict=True) if is_fight == wanted]
        for wanted in (False, True)
    )
    assert all(raised(fights, false_alarms, fights))


@settings(max_examples=15)
@given(
    st.lists(st.integers(0, len(REFERENCES.rows) - 1), min_size=1, max_size=60),
    st.sampled_from([0.6, MODEL_THRESHOLD, 0.935, 0.99]),
)
def test_even_the_reference_fights_themselves_as_false_alarms_cannot_blind_it(indices, threshold):
    marks = [look(unit_rows(REFERENCES.rows[[index]])[0], 2) for index in indices]
    after = REFERENCES.with_lessons_of(HEAD.taught(fit_lesson(HEAD, REFERENCES, marks, [], threshold)))
    assert after.caught(threshold) >= 0.98 * REFERENCES.caught(threshold)
