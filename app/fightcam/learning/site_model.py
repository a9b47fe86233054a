"""A model as one site changes it: what the marks teach, and what the peaks propose.

The page, the camera itself, `calibrate` and `train --adapt` all fit a model to its site through this.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fightcam.detection.model import Model
from fightcam.detection.scorer import margin_of, score_of
from fightcam.detection.verifier.head import Head, Lesson, read_head
from fightcam.learning.activity import Activity
from fightcam.learning.lessons import fit_lesson
from fightcam.learning.peaks import LOWEST_PEAK, Label, SitePeak
from fightcam.learning.proposal import Proposal, propose
from fightcam.learning.references import ReferenceFights, read_references

_FLOOR_MARGIN = 0.5  # under the model's threshold; docs/learning.md has what alerts there
_LIVELY_SHARE = 0.25  # of a busy day


class SiteCounts(NamedTuple):
    """How many peaks alert at the threshold, by their marks, and how many reference fights."""

    false_alarms: int
    fights: int
    unmarked: int
    references: int


@dataclass(frozen=True, slots=True)
class SiteModel:
    head: Head | None
    """The verifier's head; None while motion alone decides, when marks teach nothing."""

    references: ReferenceFights
    model_threshold: float
    threshold: float
    peaks: list[SitePeak]
    activity: Activity
    lowest: float
    """All peaks from this score up are known."""

    lesson: Lesson | None = None

    @classmethod
    def of(
        cls, model: Model, is_verified: bool, threshold: float, peaks: Sequence[SitePeak], activity: Activity
    ) -> "SiteModel":
        """The model before any lesson of this site. Peaks that have looks are rated again."""
        head = read_head(model) if is_verified else None
        references = read_references(model, head)
        lowest = min(LOWEST_PEAK, threshold)
        return cls(head, references, model.threshold, threshold, list(peaks), activity, lowest)._with(None)

    @property
    def marks(self) -> dict[int, Label]:
        return {peak.number: peak.label for peak in self.peaks if peak.label}

    @property
    def alarms(self) -> list[SitePeak]:
        return [peak for peak in self.peaks if peak.score >= self.threshold]

    @property
    def floor(self) -> float:
        """The lowest threshold that a camera takes by itself. Motion alone has no room under the model's."""
        return round(score_of(margin_of(self.model_threshold) - _FLOOR_MARGIN * bool(self.head)), 3)

    def taught(self, marks: Mapping[int, Label]) -> "SiteModel":
        """The untaught model with a lesson from `marks`. Those since changed or deleted no longer teach."""
        if self.head is None:
            return self
        teaching = [peak for peak in self.peaks if len(peak.looks) and peak.label == marks.get(peak.number)]
        false_alarms, fights = (
            [peak.looks for peak in teaching if peak.label == label] for label in ("false_alarm", "fight")
        )
        untaught = self.references.with_lessons_of(self.head)
        return self._with(fit_lesson(self.head, untaught, false_alarms, fights, self.threshold))

    def counts(self) -> SiteCounts:
        marks = Counter(peak.label for peak in self.alarms if peak.label or peak.counts)
        return SiteCounts(
            marks["false_alarm"], marks["fight"], marks[None], self.references.caught(self.threshold)
        )

    def proposal(self, per_week: float) -> Proposal:
        peaks = [peak for peak in self.peaks if peak.counts]
        limits = self.lowest, self.references.ceiling(self.model_threshold)
        return propose(peaks, self.activity.days, per_week, self.threshold, self.references, limits)

    def next_threshold(self, per_week: float) -> float:
        """Today's threshold for a camera that keeps a budget. It falls only after a day with some life."""
        step = self.proposal(per_week).step(self.floor)
        return step if self.activity.share(1) >= _LIVELY_SHARE else max(step, self.threshold)

    def _with(self, lesson: Lesson | None) -> "SiteModel":
        if self.head is None:
            return self
        head = self.head.taught(lesson)
        peaks = [
            replace(peak, score=score_of(head.evidence(peak.looks).max())) if len(peak.looks) else peak
            for peak in self.peaks
        ]
        return replace(self, references=self.references.with_lessons_of(head), peaks=peaks, lesson=lesson)
