"""One camera's model as its site has changed it: what its marks teach, and what its peaks propose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fightcam.camera.camera import Camera
from fightcam.detection.detector import load_fight_model
from fightcam.detection.scorer import score_of
from fightcam.detection.verifier.head import Head, Lesson, read_head
from fightcam.detection.zones import WatchedArea
from fightcam.evidence.peak_store import MAX_PEAKS, PeakStore, StoredPeak
from fightcam.evidence.store import Label
from fightcam.learning.lessons import Marks, fit_lesson
from fightcam.learning.peaks import LOWEST_PEAK
from fightcam.learning.proposal import Proposal, propose
from fightcam.learning.references import ReferenceFights, read_references

WEEK_S = 7 * 86400


class SiteCounts(NamedTuple):
    """Counts at the threshold in force."""

    false_alarms: int
    fights: int
    references: int
    alarms: int
    """All alarms in the time watched, apart from marked fights."""


@dataclass(frozen=True, slots=True)
class SiteModel:
    head: Head | None
    """The verifier's head; None while motion alone decides, when nothing can be learnt."""

    references: ReferenceFights
    model_threshold: float
    threshold: float
    peaks: list[StoredPeak]
    watched_s: float
    lowest: float
    lesson: Lesson | None = None

    @classmethod
    def load(cls, camera: Camera, store: PeakStore) -> "SiteModel":
        """Reads a camera's model and peaks, without any lesson."""
        config, scorer_id = camera.config.detection, camera.scorer_id
        model, watched_area = load_fight_model(config.model), WatchedArea(config.zones, config.ignore)
        head, peaks = read_head(model), store.peaks(scorer_id)
        if head and head.embedder.id != scorer_id:
            head = None
        plain = [peak.score for peak in peaks if peak.counts and not (peak.event_id or peak.label)]
        lowest = round(min(plain), 3) if len(plain) >= MAX_PEAKS else LOWEST_PEAK
        peaks = [peak if watched_area.watches(peak.box) else replace(peak, counts=False) for peak in peaks]
        references, watched_s = read_references(model, head), store.watched_s(scorer_id)
        untaught = cls(head, references, model.threshold, camera.threshold, peaks, watched_s, lowest)
        return untaught._with(None)

    @property
    def marks(self) -> dict[int, Label]:
        return {peak.number: peak.label for peak in self.peaks if peak.label and len(peak.looks)}

    def taught(self, marks: Mapping[int, Label]) -> "SiteModel":
        """This model with a lesson from `marks`. Those since changed or deleted no longer teach."""
        if self.head is None:
            return self
        looked = [peak for peak in self.peaks if len(peak.looks)]
        false_alarms, fights = (
            [peak.looks for peak in looked if peak.label == label == marks.get(peak.number)]
            for label in ("false_alarm", "fight")
        )
        others = [peak.looks for peak in looked if peak.label is None]
        wanted = Marks(false_alarms, fights, others)
        return self._with(
            fit_lesson(self.head, self.references, wanted, self.threshold, self.model_threshold)
        )

    def figures(self) -> SiteCounts:
        raised = self.alarms(self.peaks)
        return SiteCounts(
            sum(peak.label == "false_alarm" for peak in raised),
            sum(peak.label == "fight" for peak in raised),
            self.references.caught(self.threshold),
            sum(peak.counts and peak.label != "fight" for peak in raised),
        )

    def alarms(self, peaks: Sequence[StoredPeak]) -> list[StoredPeak]:
        return [peak for peak in peaks if peak.score >= self.threshold]

    def proposal(self, per_week: float) -> Proposal[StoredPeak]:
        peaks, weeks = [peak for peak in self.peaks if peak.counts], max(self.watched_s, 1) / WEEK_S
        return propose(
            peaks, weeks, per_week, self.threshold, self.model_threshold, self.references, self.lowest
        )

    def _with(self, lesson: Lesson | None) -> "SiteModel":
        if self.head is None:
            return self
        head = self.head.taught(lesson)
        peaks = [
            replace(peak, score=score_of(head.evidence(peak.looks).max())) if len(peak.looks) else peak
            for peak in self.peaks
        ]
        return replace(self, references=self.references.with_lessons_of(head), peaks=peaks, lesson=lesson)
