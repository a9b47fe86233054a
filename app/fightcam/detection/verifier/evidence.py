"""Turns the verifier's answers, which come late and seldom, into a score for every moment."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fightcam.detection.assessment import ANALYSIS_HZ, Assessment, Sighting
from fightcam.detection.scorer import score_of
from fightcam.detection.verifier.candidates import FRAME_SLACK_S, GATE, LEAP, Look
from fightcam.detection.verifier.client import LONGEST_WAIT_S, Answer, VerifierClient
from fightcam.detection.verifier.head import Head, LookRows, look_rows
from fightcam.detection.verifier.rule import MOST_LOOKS

_RUN_GAP_S = 1.2  # from an answer to the next look's last frame; a longer gap starts a new run of looks
_NEXT_LOOK_S = 1.0  # by then, motion that goes on has asked for another look
_HELD_S = 0.5
_LEAST_SHOWN_S = 0.3  # or an answer that follows at once would end it before it could raise an alert


@dataclass(frozen=True, slots=True)
class _Verdict:
    look: Look
    row: LookRows
    evidence: float
    is_plain: bool
    answered_s: float

    @property
    def lapses_s(self) -> float:
        return max(self.answered_s, self.look.candidate.time_s + _NEXT_LOOK_S) + _HELD_S


class EvidenceAccumulator:
    """Without a head, or while the client is not open, it passes on what the motion stage says.

    Its time never goes back: frames that come after `wait` and are older keep the time of that call.
    """

    def __init__(self, head: Head | None, client: VerifierClient | None) -> None:
        self.head, self._client = head, client if head else None
        self._margins: deque[float] = deque(maxlen=MOST_LOOKS)
        self._verdict: _Verdict | None = None
        self._stands = False
        self._frame_s = self._now_s = -math.inf

    @property
    def listening(self) -> bool:
        return self._client is not None and self._client.open

    @property
    def is_engaged(self) -> bool:
        """Whether a verdict is to come, or one stands that is not plainly normal."""
        if self._verdict and self._stands and self._verdict.evidence >= GATE:
            return True
        return self._client is not None and self._client.busy

    def reset(self) -> None:
        self._verdict, self._frame_s, self._now_s = None, -math.inf, -math.inf
        if self._client is not None:
            self._client.clear()

    def push(self, motion: Assessment, look: Look | None = None) -> Assessment:
        """For an analysed frame, and the look that the motion stage proposes at it."""
        if motion.time_s < self._frame_s:
            self.reset()
        self._frame_s = motion.time_s
        return self._assess(motion, look)

    def wait(self, time_s: float) -> Assessment:
        """For a moment without a frame."""
        return self._assess(Assessment(time_s, 0.0, ready=False, in_footage=False), None)

    def finish(self) -> Iterator[Assessment]:
        """After the last frame: an assessment for each further step of time, until the last look is over."""
        client, give_up_s = self._client, self._now_s + LONGEST_WAIT_S
        while client is not None:
            assessment = self.wait(self._now_s + 1 / ANALYSIS_HZ)
            if assessment.look is None and not (client.busy and (client.open or self._now_s < give_up_s)):
                return
            yield assessment

    def _assess(self, motion: Assessment, look: Look | None) -> Assessment:
        if motion.time_s < self._now_s:
            motion = replace(motion, time_s=self._now_s)
        now = self._now_s = motion.time_s
        head, client = self.head, self._client
        if head is None or client is None or not client.open:
            self._verdict = None  # what has been asked stays, as a look that hangs may yet be answered
            return motion
        shown_s = now - self._verdict.answered_s if self._verdict else math.inf
        if shown_s + FRAME_SLACK_S >= _LEAST_SHOWN_S and (answer := client.answer(now)):
            self._verdict, self._stands = self._weigh(head, answer, now), True
        if look is not None and not self._can_skip(head, look):
            client.ask(look)
        if self._verdict and now > self._verdict.lapses_s and not client.busy:
            self._stands = False
        if not (self._verdict and self._stands):
            return replace(motion, score=min(motion.score, score_of(GATE)))
        candidate, frames, zoom, _ = self._verdict.look
        sighting = Sighting(candidate.times_s[0], candidate.time_s, frames, self._verdict.row)
        score, box = score_of(self._verdict.evidence), zoom.outside(candidate.box)
        return replace(motion, score=score, box=box, zone=candidate.zone, ready=True, look=sighting)

    def _can_skip(self, head: Head, look: Look) -> bool:
        if not (self._verdict and self._verdict.is_plain):
            return False
        last, new = self._verdict.look.candidate, look.candidate
        is_soon = new.time_s - last.time_s + FRAME_SLACK_S < head.rule.pause_s
        return is_soon and new.suspicion < last.suspicion + LEAP

    def _weigh(self, head: Head, answer: Answer, now_s: float) -> _Verdict:
        candidate, before = answer.look.candidate, self._verdict
        if before is None or before.is_plain or candidate.time_s - before.answered_s > _RUN_GAP_S:
            self._margins.clear()
        row = look_rows(answer.embedding[None], candidate.suspicion)
        margin, taught = float(head.margins(row)[0]), float(head.shifts(head.directions(row))[0])
        self._margins.appendleft(margin)
        is_plain = head.rule.is_plain(margin + max(taught, 0))
        evidence = head.rule.evidence([margin] if is_plain else self._margins)
        row["carried"] = evidence - margin
        return _Verdict(answer.look, row, evidence + taught, is_plain, now_s)
