"""Fits a model to one site from a few of its clips, under the guard of its reference fights."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

from fightcam.config.schema import Config
from fightcam.detection.detector import EXAMPLES, Detector
from fightcam.detection.episodes import EpisodeRules
from fightcam.detection.model import Model
from fightcam.detection.scorer import APPEARANCE_WEIGHTS
from fightcam.detection.verifier.head import Head, read_head
from fightcam.errors import ModelError
from fightcam.learning.lessons import Marks, fit_lesson
from fightcam.learning.peaks import Peak, peaks_of
from fightcam.learning.references import read_references, stored_references
from fightcam.progress import with_progress
from fightcam.sources.decoding import turned
from fightcam.sources.file import read_video, with_lead_in
from fightcam.training.dataset import Clip
from fightcam.training.fight.classifiers import Svm
from fightcam.training.fight.clip_features import observe_clips
from fightcam.training.fight.embeddings import cached_client
from fightcam.training.fight.fitting import FittedDetector
from fightcam.training.fight.motion_adaptation import adapted_motion
from fightcam.training.fight.observing import Framing


class Outcome(NamedTuple):
    alarms: list[tuple[Clip, Peak]]
    """The alarms in the normal clips."""

    fights: int
    references: int
    all_references: int


@dataclass(frozen=True, slots=True)
class Adapter:
    """Adapts a model to clips: it teaches the head, as the camera would, or else moves the motion stage."""

    base: Model
    clips: Sequence[Clip]
    config: Config
    """The camera's settings: its rotation, zones, ignored areas, threshold and verifier."""

    @property
    def rules(self) -> EpisodeRules:
        return self.config.detection.rules(self.base.threshold)

    def adapt(self, augmentations: int) -> Model:
        base, head = self.base, self._deciding_head(self.base)
        if not base.has_array("svm_centres"):
            raise ModelError(f"{base.name}: only an SVM model can be adapted")
        appearance = base.array(APPEARANCE_WEIGHTS) if base.has_array(APPEARANCE_WEIGHTS) else None
        parts = (
            Svm.from_model(base),
            base.array(EXAMPLES),
            appearance,
            read_head(base),
            stored_references(base),
        )
        fitted = FittedDetector(base.card.features, *parts)
        if head is None:
            detection = self.config.detection
            framing = Framing(detection.zones, detection.ignore, self.config.camera.rotation)
            observed_clips = observe_clips(self.clips, base.card.features, augmentations, framing)
            fitted = adapted_motion(base, fitted, observed_clips, self.rules.threshold)
        else:
            references = read_references(base, head)
            lesson = fit_lesson(head, references, self._marks(), self.rules.threshold, base.threshold)
            fitted = replace(fitted, head=head.taught(lesson))
        count = base.card.details.get("adapted_clips", 0) + len(self.clips)
        return fitted.model(base.threshold, base.card.details | {"adapted_clips": count})

    def outcome(self, model: Model) -> Outcome:
        threshold, references = self.rules.threshold, read_references(model, self._deciding_head(model))
        raised = [(clip, peak) for clip, peak in self._peaks(model) if peak.score >= threshold]
        alarms = [(clip, peak) for clip, peak in raised if not clip.is_fight]
        fights = len({clip for clip, _ in raised if clip.is_fight})
        return Outcome(alarms, fights, references.caught(threshold), references.total)

    def _deciding_head(self, model: Model) -> Head | None:
        return None if self.config.detection.verifier == "off" else read_head(model)

    def _marks(self) -> Marks:
        peaks = sorted(self._peaks(self.base), key=lambda one: one[1].score)
        fights = {clip: peak.looks for clip, peak in peaks if clip.is_fight}
        return Marks([peak.looks for clip, peak in peaks if not clip.is_fight], list(fights.values()))

    def _peaks(self, model: Model) -> list[tuple[Clip, Peak]]:
        client = cached_client() if self._deciding_head(model) else None
        detection, found = self.config.detection, []
        detector = Detector(copy(model), detection.zones, detection.ignore, client)
        for clip in with_progress(self.clips, "Looking"):
            frames = (
                turned(frame, self.config.camera.rotation) for frame in with_lead_in(read_video(clip.path))
            )
            scored = (
                one if one.look or client is None else replace(one, score=0)
                for one in detector.assess(frames)
            )
            found += [(clip, peak) for peak in peaks_of(scored, self.rules, lowest=1e-9)]
        return found
