"""Reduces a stream of scores to its peaks: each is an alarm at every threshold up to its score."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from fightcam.detection.assessment import AnsweredLook, Assessment
from fightcam.detection.episodes import EpisodeRules, Episodes, SustainedScore
from fightcam.detection.scorer import margin_of
from fightcam.detection.verifier.head import NO_LOOKS, LookRows
from fightcam.frames import Box

LOWEST_PEAK = 0.5
_ANY_SCORE = 1e-12
_MAX_LOOKS = 12

Label = Literal["fight", "false_alarm"]


@dataclass(frozen=True, slots=True)
class Peak:
    time_s: float
    score: float
    """The highest score that lasted for the minimum duration."""

    box: Box | None
    zone: str | None
    best: AnsweredLook | None = None
    looks: LookRows = field(default_factory=NO_LOOKS.copy)
    """The peak's strongest looks, as `Head.evidence` takes them; none if motion alone has decided."""

    @property
    def seen_s(self) -> float:
        """When the motion happened. A look's score comes later, at `time_s`."""
        return self.best.to_s if self.best else self.time_s


@dataclass(frozen=True, slots=True, eq=False)
class SitePeak:
    """A peak as fitting to a site uses it: with its mark, and without its frames."""

    time_s: float
    """When it happened: on a camera by the wall clock, and in a recording from its start."""

    score: float
    looks: LookRows
    box: Box | None = None
    event_id: str | None = None
    label: Label | None = None
    number: int = 0
    counts: bool = True
    """Whether the peak lies in time that is known to have been watched. An uploaded clip does not."""

    has_picture: bool = False
    name: str | None = None
    """The recording or the upload that it comes from."""


class PeakFinder:
    """Splits assessments, in time order, into peaks.

    A peak lasts as long as the episode and the cooldown that a threshold at its own score would give.
    """

    def __init__(self, lowest: float = LOWEST_PEAK) -> None:
        self._lowest = lowest
        self._sustained = SustainedScore()
        self._peak: Peak | None = None
        self._episodes = Episodes(EpisodeRules(lowest))
        self._looks: dict[float, tuple[float, LookRows]] = {}
        self._closed_look_s = -math.inf

    def push(self, one: Assessment, rules: EpisodeRules, alerting: bool = False) -> Peak | None:
        """Gives a peak once a second alarm could follow it. While `alerting`, it waits for `close`."""
        look = one.look
        if one.score < min(self._lowest, rules.threshold) or (look and look.to_s == self._closed_look_s):
            self._sustained.clear()
        elif (score := self._sustained.push(one, rules.min_duration_s)) >= 0:
            self._note(one, score, rules)
        if self._peak is None:
            return None
        self._episodes.push(one)
        is_over = self._episodes.current is None and self._episodes.is_cooled_down
        return self.close() if is_over and not alerting else None

    def close(self) -> Peak | None:
        """Ends the present peak, if there is one, and returns it."""
        peak, looks = self._peak, sorted(self._looks.values(), key=lambda look: -look[0])
        self._closed_look_s = max(self._looks, default=self._closed_look_s)
        self._peak, self._looks = None, {}
        self._sustained.clear()
        if not (peak and looks):
            return peak
        rows = np.concatenate([row for _, row in looks])
        # A look that did not last must not score higher than its peak when it is rated again.
        rows["carried"] -= [max(margin_of(score) - margin_of(peak.score), 0) for score, _ in looks]
        return replace(peak, looks=rows)

    def _note(self, one: Assessment, score: float, rules: EpisodeRules) -> None:
        if self._peak is None or score > self._peak.score:
            self._peak = Peak(one.time_s, score, one.box, one.zone, one.look)
            self._episodes = Episodes(replace(rules, threshold=score, min_duration_s=0))  # it has lasted
        if one.look and one.look.row is not None:
            self._looks[one.look.to_s] = (one.score, one.look.row)
            if len(self._looks) > _MAX_LOOKS:
                del self._looks[min(self._looks, key=lambda time_s: self._looks[time_s][0])]


def peaks_of(
    assessments: Iterable[Assessment], rules: EpisodeRules, lowest: float = LOWEST_PEAK
) -> list[Peak]:
    """All peaks of a finished piece of footage."""
    finder = PeakFinder(lowest)
    return list(filter(None, [*(finder.push(one, rules) for one in assessments), finder.close()]))


def strongest_peak(assessments: Iterable[Assessment], rules: EpisodeRules) -> Peak | None:
    """The highest peak that the verifier's looks give in a finished piece of footage; None without a look."""
    looked = (one if one.look else replace(one, score=0) for one in assessments)
    return max(peaks_of(looked, rules, _ANY_SCORE), key=lambda peak: peak.score, default=None)
