"""Turns the verifier's answers, which come late and seldom, into a score for every analysed frame."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from fightcam.detection.assessment import ANALYSIS_HZ, Assessment, Sighting
from fightcam.detection.scorer import score_of
from fightcam.detection.verifier.candidates import GATE, PROPOSE_EVERY_S, Look
from fightcam.detection.verifier.head import Head
from fightcam.detection.verifier.lines import Answer, Line
from fightcam.detection.verifier.sizes import FULL, LIGHT, VIDEO, Size
from fightcam.frames import Floats

_CARRIED = 0.4  # the share of the look before in the evidence
_CARRIED_FOR_S = 1.2  # from its answer to the next look's last frame
_UNCONFIRMED = 0.2  # what a look loses when the one before does not bear it out
_LEAST_HOLD_S = 0.5
_GLANCE_FOR_S = 20.0  # after a plainly normal look


@dataclass(frozen=True, slots=True)
class _Verdict:
    look: Look
    margin: float
    """Of this look alone."""

    evidence: float
    answered_s: float
    row: Floats | None

    @property
    def lapses_s(self) -> float:
        """By then, motion that goes on has asked for another look."""
        return max(self.answered_s, self.look.candidate.time_s + PROPOSE_EVERY_S) + _LEAST_HOLD_S


class Judge:
    """Without heads, or while the line is not open, it passes on what the motion stage says.

    A busy scene asks for look after look at plainly normal things. So after one such, looks begin with a
    glance. After a quiet spell, and during a fight, they do not, as it would only delay them.
    """

    def __init__(self, heads: Mapping[Size, Head], line: Line | None, glances: bool = True) -> None:
        self.heads, self._line, self._glances = heads, line if heads else None, glances
        self.glances_until_s = -math.inf
        self._verdict: _Verdict | None = None
        self._stands = False
        self._last_s = -math.inf

    @property
    def listening(self) -> bool:
        return self._line is not None and self._line.open

    @property
    def is_engaged(self) -> bool:
        """Whether a verdict is to come, or one stands that is not plainly normal."""
        if self._verdict and self._stands and self._verdict.evidence >= GATE:
            return True
        return self._line is not None and self._line.busy

    def reset(self) -> None:
        self._verdict, self.glances_until_s = None, -math.inf
        if self._line is not None:
            self._line.clear()

    def push(self, motion: Assessment, look: Look | None = None) -> Assessment:
        now, line = motion.time_s, self._line
        if now < self._last_s:
            self.reset()
        self._last_s = now
        if line is None or not line.open:
            self.reset()
            return motion
        if answer := line.answer(now):
            self._verdict, self._stands = self._weigh(answer, now), True
            self.glances_until_s = now + _GLANCE_FOR_S if self._verdict.margin < self._floor else -math.inf
        if look is not None:
            line.ask(self._with_glance(look) if now < self.glances_until_s else look)
        if self._verdict and now > self._verdict.lapses_s and not line.busy:
            self._stands = False
        if not (self._verdict and self._stands):
            return replace(motion, score=min(motion.score, score_of(GATE)))
        candidate, frames, *_ = self._verdict.look
        sighting = Sighting(candidate.times_s[0], candidate.time_s, frames, self._verdict.row)
        score = score_of(self._verdict.evidence)
        return replace(motion, score=score, box=candidate.box, zone=candidate.zone, ready=True, look=sighting)

    def finish(self) -> Iterator[Assessment]:
        """After the last frame: an assessment for each further step of time, until the last look is over."""
        while self._line is not None and self.listening:
            after = Assessment(self._last_s + 1 / ANALYSIS_HZ, 0.0, ready=False, in_footage=False)
            assessment = self.push(after)
            if assessment.look is None and not self._line.busy:
                return
            yield assessment

    @property
    def _floor(self) -> float:
        """Once a missed fight has been taught, only a full look can tell whether it is happening again."""
        has_bumps = any((lesson.depths > 0).any() for lesson in self.heads[FULL].lessons)
        return self.heads[LIGHT].floor if self._glances and not has_bumps else -math.inf

    def _with_glance(self, look: Look) -> Look:
        head, floor = self.heads[LIGHT], self._floor
        return look._replace(is_plain=lambda glance: head.margin(glance, look.candidate.suspicion) < floor)

    def _weigh(self, answer: Answer, now_s: float) -> _Verdict:
        candidate, before, head = answer.look.candidate, self._verdict, self.heads[answer.size]
        margin = head.margin(answer.embedding, candidate.suspicion)
        evidence = margin - _UNCONFIRMED
        if answer.is_glance:  # the full head can learn nothing from it
            return _Verdict(answer.look, margin, evidence, now_s, None)
        if before and candidate.time_s - before.answered_s <= _CARRIED_FOR_S:
            evidence = max(evidence, margin + _CARRIED * (before.margin - margin))
        row = np.array([candidate.suspicion, evidence - margin, *answer.embedding[VIDEO]], np.float32)
        evidence += float(head.shifts(head.rows(row[None]))[0])
        return _Verdict(answer.look, margin, evidence, now_s, row)
