"""Turns marks into a lesson for the head.

A lesson lowers the margin near the embeddings of false alarms (a dip), and raises it near those of missed
fights (a bump). An embedding says more about the room than the action, so a wide dip around one alarm would
also hide the room's fights. So each mark gets only a narrow dip, for the same thing again. A wide
one needs two marks that resemble each other, and goes by the weaker: one wrong mark cannot deepen it.
Bumps follow the same rules.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fightcam.detection.scorer import margin_of
from fightcam.detection.verifier.head import Head, Lesson, LookRows, look_type
from fightcam.learning.peaks import LOWEST_PEAK
from fightcam.learning.references import ReferenceFights

_NARROW = (0.8, 1.0)  # the cosines at which it begins, and has its full depth
_WIDE = (0.45, 0.7)
_NARROW_CLEARANCE = 0.3  # in margins, beyond the threshold
_WIDE_CLEARANCE = 0.8
_NARROWING = 0.04
_LOOKS_OF_A_FIGHT = 2  # the others may show its approach


class Marks(NamedTuple):
    """What a lesson is fitted to: the looks of each peak, by its mark."""

    false_alarms: Sequence[LookRows] = ()
    fights: Sequence[LookRows] = ()
    others: Sequence[LookRows] = ()
    """Unmarked peaks. No lesson may turn one into an alarm."""


def fit_lesson(
    head: Head, references: ReferenceFights, marks: Marks, threshold: float, model_threshold: float
) -> Lesson:
    """The corrections that the marks ask for. No marked fight is lost, and few reference fights."""
    limit, none = margin_of(threshold), np.zeros(0, look_type(head.embedder.width))
    baseline, references = references.baseline(threshold, model_threshold), references.with_lessons_of(head)

    def best(peaks: Sequence[LookRows]) -> tuple[NDArray, NDArray]:
        looks = np.array([one[head.evidence(one).argmax()] for one in peaks], none.dtype)
        return head.directions(looks), head.evidence(looks) - limit

    fights, fight_leads = best(marks.fights)

    def lost(dips: Lesson) -> NDArray:
        gone = references.with_lessons_of(head.taught(dips)).lost(threshold, baseline)
        too_many = gone.sum() > references.allowed_losses(baseline)
        marked_lost = (fight_leads >= 0) & (fight_leads + dips.shifts(fights) < 0)
        return np.concatenate(
            [references.rows[gone & ~references.lost(threshold, baseline) & too_many], fights[marked_lost]]
        )

    quiet = np.concatenate([*marks.false_alarms, *marks.others, none])
    quiet_rows, quiet_leads = head.directions(quiet), head.evidence(quiet) - limit
    dips = _narrowed(_around(head, marks.false_alarms, limit, -1, np.inf), lost)
    quiet_leads = quiet_leads + dips.shifts(quiet_rows)

    def raised(bumps: Lesson) -> NDArray:
        return quiet_rows[(quiet_leads < 0) & (quiet_leads + bumps.shifts(quiet_rows) >= 0)]

    strongest = [one[np.argsort(-head.evidence(one))[:_LOOKS_OF_A_FIGHT]] for one in marks.fights]
    missed = [one for one, lead in zip(strongest, fight_leads, strict=True) if lead < 0]
    unseen = max(limit - margin_of(LOWEST_PEAK), 0)  # more could raise what was too low to be kept
    bumps = _narrowed(_around(head, missed, limit, 1, unseen), raised)
    return Lesson(*map(np.concatenate, zip(dips, bumps, strict=True)))


def _around(head: Head, peaks: Sequence[LookRows], limit: float, sign: int, widest: float) -> Lesson:
    """Corrections, of this `sign`, around the looks that are not yet clear of the threshold on that side."""
    if not peaks:
        return Lesson.empty(head.embedder.compared_width)
    looks, owners = np.concatenate(peaks), np.repeat(np.arange(len(peaks)), [len(one) for one in peaks])
    evidence = head.evidence(looks)
    shortfalls = sign * (limit - evidence)
    of_peak = sign * (limit - np.array([evidence[owners == owner].max() for owner in range(len(peaks))]))
    wrong = shortfalls > -_NARROW_CLEARANCE
    rows, owners, shortfalls = head.directions(looks[wrong]), owners[wrong], shortfalls[wrong]
    alike = (np.sort(of_peak[np.unique(owners[near])]) for near in rows @ rows.T > _WIDE[0])
    wide = np.array([min(one[-2] + _WIDE_CLEARANCE, widest) if len(one) > 1 else 0 for one in alike])
    depths = np.concatenate([shortfalls + _NARROW_CLEARANCE, wide])
    spans = np.repeat([_NARROW, _WIDE], len(rows), axis=0)
    kept = depths > 0
    return Lesson(np.concatenate([rows, rows])[kept].astype(np.float32), sign * depths[kept], spans[kept])


def _narrowed(lesson: Lesson, harmed: Callable[[Lesson], NDArray]) -> Lesson:
    """Narrows the corrections until `harmed`, which gives the rows that they wrongly move, gives none."""
    while len(lesson.depths) and len(rows := harmed(lesson)):
        spans = lesson.spans.copy()
        spans[np.unique(abs(lesson.parts(rows)).argmax(axis=1))] += _NARROWING
        kept = spans[:, 0] < 1 - _NARROWING / 2
        lesson = Lesson(lesson.centres[kept], lesson.depths[kept], np.minimum(spans[kept], 1))
    return lesson
