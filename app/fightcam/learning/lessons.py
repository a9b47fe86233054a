"""Turns marks into a lesson: each marked look passes its correction on to the looks that resemble it.

Only marks teach, so nothing that the camera sees later can undo a lesson. A correction has its whole depth
well short of a perfect likeness, as the same moment is never cropped twice in quite the same way.
"""

from collections.abc import Sequence

import numpy as np

from fightcam.detection.scorer import margin_of
from fightcam.detection.verifier.head import Head, Lesson, LookRows, unit_rows
from fightcam.learning.references import ReferenceFights

MAX_LOST_SHARE = 0.02
"""The share of the caught reference fights that a lesson may lose."""

_CLEARANCE = 1.0  # in margins: how far from the threshold a marked look is put

# The cosines at which a correction begins, and at which it has its whole depth.
_LIKE_A_FIGHT = (0.5, 0.8)
_LIKE_A_FALSE_ALARM = (0.7, 0.85)  # narrow, so that a wrong mark costs little
_LIKE_THE_AVERAGE = (0.2, 0.8)

_ALARMS_FOR_WHOLE_DEPTH = 5
_MAX_BEYOND_BEST = 1.0  # a fight's weaker looks may show only its approach


def fit_lesson(
    head: Head,
    references: ReferenceFights,
    false_alarms: Sequence[LookRows],
    fights: Sequence[LookRows],
    threshold: float,
) -> Lesson:
    """The corrections for these marked peaks. Each marked fight ends clear above the threshold.

    A false alarm stays if quieting it would lose too many reference fights, or a marked fight.
    """
    limit = margin_of(threshold)
    lowered = [_lowering(head, looks, limit) for looks in false_alarms]
    alarms = [looks for looks in false_alarms if head.evidence(looks).max() >= limit]
    lowered += [_lowering_their_average(head, alarms)] if len(alarms) > 1 else []
    safe = _within_guard(_joined(head, lowered), references, limit)
    return _joined(head, [safe, *(_raising(head.taught(safe), looks, limit) for looks in fights)])


def _lowering(head: Head, looks: LookRows, limit: float) -> Lesson:
    depths = np.minimum(limit - _CLEARANCE - head.evidence(looks), 0)
    return Lesson(head.directions(looks), depths, np.tile(_LIKE_A_FALSE_ALARM, (len(looks), 1)))


def _lowering_their_average(head: Head, alarms: Sequence[LookRows]) -> Lesson:
    """Lowers what the false alarms have in common. Their number sets the depth, so no single mark can."""
    centre = np.mean([head.directions(looks).mean(axis=0) for looks in alarms], axis=0, keepdims=True)
    share = min((len(alarms) - 1) / (_ALARMS_FOR_WHOLE_DEPTH - 1), 1)
    return Lesson(unit_rows(centre), np.array([-_CLEARANCE * share]), np.array([_LIKE_THE_AVERAGE]))


def _raising(head: Head, looks: LookRows, limit: float) -> Lesson:
    shortfalls = limit + _CLEARANCE - head.evidence(looks)
    depths = np.minimum(shortfalls, shortfalls.min() + _MAX_BEYOND_BEST).clip(0)
    return Lesson(head.directions(looks), depths, np.tile(_LIKE_A_FIGHT, (len(looks), 1)))


def _within_guard(lesson: Lesson, references: ReferenceFights, limit: float) -> Lesson:
    """Keeps the corrections, least harmful first, until they would lose too many reference fights."""
    leads = references.evidence + references.shifts - limit
    loses = leads[leads >= 0, None] + lesson.parts(references.rows[leads >= 0]) < 0
    order = np.argsort(loses.sum(axis=0), kind="stable")
    lost = np.logical_or.accumulate(loses[:, order], axis=1).sum(axis=0)
    return Lesson(*(part[order[lost <= MAX_LOST_SHARE * len(loses)]] for part in lesson))


def _joined(head: Head, lessons: Sequence[Lesson]) -> Lesson:
    empty = Lesson.empty(head.embedder.compared_width)
    centres, depths, spans = map(np.concatenate, zip(empty, *lessons, strict=True))
    return Lesson(centres[depths != 0].astype(np.float32), depths[depths != 0], spans[depths != 0])
