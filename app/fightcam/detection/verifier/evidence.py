"""Turns the verifier's answers, which come late and seldom, into a score for every moment."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fightcam.detection.assessment import ANALYSIS_HZ, AnsweredLook, Assessment
from fightcam.detection.scorer import score_of
from fightcam.detection.verifier.candidates import FRAME_SLACK_S, GATE_MARGIN, MARGIN_JUMP, Candidate, Look
from fightcam.detection.verifier.client import MAX_WAIT_S, Answer, VerifierClient
from fightcam.detection.verifier.head import Head, look_rows
from fightcam.detection.verifier.rule import MAX_LOOKS
from fightcam.frames import Box

_RUN_GAP_S = 1.2  # from an answer to the next look's last frame; a longer gap starts a new run of looks
_NEXT_LOOK_S = 1.0  # by then, motion that goes on has asked for another look
_HELD_S = 0.5
_MIN_SHOWN_S = 0.3  # or an answer that follows at once would end it before it could raise an alert


@dataclass(frozen=True, slots=True)
class _ScoredLook:
    candidate: Candidate
    box: Box | None
    look: AnsweredLook
    evidence: float
    is_clearly_normal: bool
    answered_s: float

    @property
    def expires_s(self) -> float:
        return max(self.answered_s, self.candidate.time_s + _NEXT_LOOK_S) + _HELD_S


class EvidenceAccumulator:
    """Scores each moment from the latest looks. Without a head or a verifier, motion scores pass through.

    Its time never goes back: frames that come after `wait` and are older keep the time of that call.
    """

    def __init__(self, head: Head | None, client: VerifierClient | None) -> None:
        self.head, self._client = head, client if head else None
        self._margins: deque[float] = deque(maxlen=MAX_LOOKS)
        self._latest: _ScoredLook | None = None
        self._is_current = False
        self._frame_s = self._now_s = -math.inf

    @property
    def has_verifier(self) -> bool:
        return self._client is not None and self._client.is_available

    @property
    def is_active(self) -> bool:
        """Whether an answer is to come, or the latest look still holds and is not clearly normal."""
        if self._latest and self._is_current and self._latest.evidence >= GATE_MARGIN:
            return True
        return self._client is not None and self._client.busy

    def reset(self) -> None:
        self._latest, self._frame_s, self._now_s = None, -math.inf, -math.inf
        if self._client is not None:
            self._client.clear()

    def push(self, motion: Assessment, look: Look | None = None) -> Assessment:
        """Assesses an analysed frame, and asks for the look that the motion stage proposes at it, if any."""
        if motion.time_s < self._frame_s:
            self.reset()
        self._frame_s = motion.time_s
        return self._assess(motion, look)

    def wait(self, time_s: float) -> Assessment:
        """Assesses a moment without a frame."""
        return self._assess(Assessment(time_s, 0.0, ready=False, in_footage=False), None)

    def finish(self) -> Iterator[Assessment]:
        """After the last frame: an assessment for each further step of time, until the last look is over."""
        client, give_up_s = self._client, self._now_s + MAX_WAIT_S
        while client is not None:
            assessment = self.wait(self._now_s + 1 / ANALYSIS_HZ)
            if assessment.look is None and not (
                client.busy and (client.is_available or self._now_s < give_up_s)
            ):
                return
            yield assessment

    def _assess(self, motion: Assessment, look: Look | None) -> Assessment:
        if motion.time_s < self._now_s:
            motion = replace(motion, time_s=self._now_s)
        now = self._now_s = motion.time_s
        head, client = self.head, self._client
        if head is None or client is None or not client.is_available:
            self._latest = None  # what has been asked stays, as a look that hangs may yet be answered
            return motion
        shown_s = now - self._latest.answered_s if self._latest else math.inf
        if shown_s + FRAME_SLACK_S >= _MIN_SHOWN_S and (answer := client.answer(now)):
            self._latest, self._is_current = self._score_answer(head, answer, now), True
        if look is not None and not self._can_skip(head, look):
            client.ask(look)
        if self._latest and now > self._latest.expires_s and not client.busy:
            self._is_current = False
        if not (self._latest and self._is_current):
            return replace(motion, score=min(motion.score, score_of(GATE_MARGIN)))
        latest, score = self._latest, score_of(self._latest.evidence)
        return replace(
            motion, score=score, box=latest.box, zone=latest.candidate.zone, ready=True, look=latest.look
        )

    def _can_skip(self, head: Head, look: Look) -> bool:
        if not (self._latest and self._latest.is_clearly_normal):
            return False
        last, new = self._latest.candidate, look.candidate
        is_soon = new.time_s - last.time_s + FRAME_SLACK_S < head.rule.pause_s
        return is_soon and new.motion_margin < last.motion_margin + MARGIN_JUMP

    def _score_answer(self, head: Head, answer: Answer, now_s: float) -> _ScoredLook:
        (candidate, frames, zoom, _), before = answer.look, self._latest
        if before is None or before.is_clearly_normal or candidate.time_s - before.answered_s > _RUN_GAP_S:
            self._margins.clear()
        row = look_rows(answer.embedding[None], candidate.motion_margin)
        margin, taught = float(head.margins(row)[0]), float(head.shifts(head.directions(row))[0])
        self._margins.appendleft(margin)
        is_clearly_normal = head.rule.is_clearly_normal(margin + max(taught, 0))
        evidence = head.rule.evidence([margin] if is_clearly_normal else self._margins)
        row["carried"] = evidence - margin
        look = AnsweredLook(candidate.times_s[0], candidate.time_s, frames[1::2], row)
        box = zoom.to_picture(candidate.box)
        return _ScoredLook(candidate, box, look, evidence + taught, is_clearly_normal, now_s)
