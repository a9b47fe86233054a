"""One camera's model as its site has changed it: what its marks teach, and what its peaks propose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fightcam.camera.camera import Camera
from fightcam.detection.detector import load_fight_model
from fightcam.detection.scorer import score_of
from fightcam.detection.verifier.head import Head, Lesson, read_head
from fightcam.detection.zones import Site
from fightcam.evidence.peak_store import MOST_PEAKS, PeakStore, StoredPeak
from fightcam.evidence.store import Label
from fightcam.learning.lessons import Marks, fit_lesson
from fightcam.learning.peaks import LOWEST_PEAK
from fightcam.learning.proposal import Proposal, propose
from fightcam.learning.references import References, read_references

WEEK_S = 7 * 86400


class Figures(NamedTuple):
    """Counts at the threshold in force."""

    false_alarms: int
    fights: int
    references: int
    alarms: int
    """In the time watched, apart from fights."""


@dataclass(frozen=True, slots=True)
class SiteModel:
    head: Head | None
    """None while motion alone decides. Nothing can then be learnt."""

    references: References
    own: float
    threshold: float
    peaks: list[StoredPeak]
    watched_s: float
    lowest: float
    lesson: Lesson | None = None

    @classmethod
    def load(cls, camera: Camera, store: PeakStore) -> "SiteModel":
        """Before any lesson."""
        config, mode = camera.config.detection, camera.mode
        model, site = load_fight_model(config.model), Site(config.zones, config.ignore)
        head, peaks = read_head(model), store.peaks(mode)
        if head and head.embedder.id != mode:
            head = None
        plain = [peak.score for peak in peaks if peak.counts and not (peak.event_id or peak.label)]
        lowest = round(min(plain), 3) if len(plain) >= MOST_PEAKS else LOWEST_PEAK
        peaks = [peak if site.watches(peak.box) else replace(peak, counts=False) for peak in peaks]
        references, watched_s = read_references(model, head), store.watched_s(mode)
        untaught = cls(head, references, model.threshold, camera.threshold, peaks, watched_s, lowest)
        return untaught._with(None)

    @property
    def marks(self) -> dict[int, Label]:
        return {peak.number: peak.label for peak in self.peaks if peak.label and len(peak.looks)}

    def taught(self, marks: Mapping[int, Label]) -> "SiteModel":
        """A mark that has since been changed, or deleted with its event, no longer teaches."""
        if self.head is None:
            return self
        looked = [peak for peak in self.peaks if len(peak.looks)]
        false_alarms, fights = (
            [peak.looks for peak in looked if peak.label == label == marks.get(peak.number)]
            for label in ("false_alarm", "fight")
        )
        others = [peak.looks for peak in looked if peak.label is None]
        wanted = Marks(false_alarms, fights, others)
        return self._with(fit_lesson(self.head, self.references, wanted, self.threshold, self.own))

    def figures(self) -> Figures:
        raised = self.alarms(self.peaks)
        return Figures(
            sum(peak.label == "false_alarm" for peak in raised),
            sum(peak.label == "fight" for peak in raised),
            self.references.caught(self.threshold),
            sum(peak.counts and peak.label != "fight" for peak in raised),
        )

    def alarms(self, peaks: Sequence[StoredPeak]) -> list[StoredPeak]:
        return [peak for peak in peaks if peak.score >= self.threshold]

    def proposal(self, per_week: float) -> Proposal[StoredPeak]:
        peaks, weeks = [peak for peak in self.peaks if peak.counts], max(self.watched_s, 1) / WEEK_S
        return propose(peaks, weeks, per_week, self.threshold, self.own, self.references, self.lowest)

    def _with(self, lesson: Lesson | None) -> "SiteModel":
        if self.head is None:
            return self
        head = self.head.taught(lesson)
        peaks = [
            replace(peak, score=score_of(head.evidence(peak.looks).max())) if len(peak.looks) else peak
            for peak in self.peaks
        ]
        return replace(self, references=self.references.under(head), peaks=peaks, lesson=lesson)
