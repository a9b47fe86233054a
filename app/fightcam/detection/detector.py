"""The one detector behind `run`, `scan`, `calibrate` and `evaluate`."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fightcam.detection.assessment import Assessment
from fightcam.detection.model import Model, load_model, shipped_model_path
from fightcam.detection.observers import MIN_ANALYSIS_STEP_S, known_definitions, make_observer, zoom_for
from fightcam.detection.scorer import MotionResult, Scorer
from fightcam.detection.verifier.candidates import GATE_MARGIN, LOOK_FRAMES, CandidateProposer, Look
from fightcam.detection.verifier.client import VerifierClient
from fightcam.detection.verifier.evidence import EvidenceAccumulator
from fightcam.detection.verifier.head import Lesson, read_head
from fightcam.detection.zones import WatchedArea
from fightcam.detection.zoom import Zoom
from fightcam.errors import ModelError
from fightcam.frames import Floats, Frame, Polygon, with_lead_in

LABELS = ("normal", "fight")
EXAMPLES = "examples"
"""The model's array with one clearly normal row of features, then one of a clear fight."""

CALM_BATCH_S = 0.37
STILL_BATCH_S = 0.67
"""How long frames may wait for a batch: while nothing is suspicious, and while nothing moves at all."""

_GAP_S = 4.0  # longer than the last looks take


def load_fight_model(path: Path | None = None) -> Model:
    """The shipped model, or the one at `path`. Refuses one for other features or with swapped labels."""
    model = load_model(path or shipped_model_path("fight"), "fight")
    features = model.card.features
    if features not in known_definitions():
        raise ModelError(f"{model.name}: made for features that this fightcam does not compute ({features})")
    examples = model.array(EXAMPLES)
    if examples.shape != (2, features["count"]):
        raise ModelError(f"{model.name}: does not take the {features['count']} features that its card names")
    normal, fight = model.predict(examples)[:, 0]
    if tuple(model.card.labels) != LABELS or normal >= fight:
        raise ModelError(f"{model.name}: its labels are swapped, so it would raise alarms for calm")
    read_head(model)
    return model


class Detector:
    """Turns frames into assessments. Give it every frame. It and its model belong to one thread.

    Without a `client` of the verifier, or with a model that has no head, the motion stage decides.
    """

    def __init__(
        self,
        model: Model,
        zones: Mapping[str, Polygon] | None = None,
        ignore: Sequence[Polygon] = (),
        client: VerifierClient | None = None,
    ) -> None:
        self.model, self._watched_area = model, WatchedArea(zones or {}, ignore)
        self._head = head = read_head(model)
        self.embedder = head.embedder if head else None
        self._evidence = EvidenceAccumulator(head, client)
        self._moving: deque[Frame] = deque(maxlen=LOOK_FRAMES)
        self._still_key: Frame | None = None
        self._shape: tuple[int, ...] = ()
        self._set_zoom(Zoom(self._watched_area))
        self._last_s = math.inf
        self.batch_s = MIN_ANALYSIS_STEP_S

    def push(self, frame: Frame) -> Assessment | None:
        """Assesses a frame; None if it is skipped, as it came too soon after the last or repeats it."""
        if frame.skipped:
            self._still_key = frame
            return self._evidence.push(Assessment(frame.time_s, 0.0))
        if still_key := self._still_key:
            self.restart()
            for held in with_lead_in([still_key]):  # so that it is ready for the first frame after a sleep
                self._score_motion(held)
        result, look = self._score_motion(frame), None
        if result is None:
            return None
        if self.embedder and self._proposer and self._evidence.has_verifier:
            if result.motion.box is not None:
                self._moving.append(frame)
            if candidate := self._proposer.push(result):
                look = Look(candidate, tuple(self._moving), self._zoom, self.embedder)
        box = self._zoom.to_picture(result.motion.box)
        assessment = self._evidence.push(
            result.motion if box is result.motion.box else replace(result.motion, box=box), look
        )
        if not assessment.ready or result.motion_margin >= GATE_MARGIN or self._evidence.is_active:
            self.batch_s = MIN_ANALYSIS_STEP_S
        else:
            self.batch_s = STILL_BATCH_S if result.motion.box is None else CALM_BATCH_S
        return assessment

    def wait(self, time_s: float) -> Assessment | None:
        """Assesses a moment without a frame; None unless a look is under way or its score still holds."""
        return self._evidence.wait(time_s) if self._evidence.is_active else None

    def teach(self, lesson: Lesson | None) -> None:
        """Replaces the lesson that the head applies. Any thread may call it."""
        self._evidence.head = self._head and self._head.taught(lesson)

    def finish(self) -> Iterator[Assessment]:
        """What follows the last frame of footage, in steps of a tenth of a second, until looks are over."""
        return self._evidence.finish()

    def finish_before_gap(self, time_s: float) -> Iterator[Assessment]:
        """Call it before each recorded frame. After a long gap it finishes the looks, and resets."""
        gap_s, self._last_s = time_s - self._last_s, time_s
        if gap_s > _GAP_S:
            yield from self.finish()
            self.reset()
            self._last_s = time_s

    def assess_frames(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame | None, Assessment | None]]:
        """Each frame of one piece of footage with its assessment, and the assessments that have no frame."""
        self.reset()
        for frame in frames:
            yield from ((None, assessment) for assessment in self.finish_before_gap(frame.time_s))
            yield frame, self.push(frame)
        yield from ((None, assessment) for assessment in self.finish())

    def assess(self, frames: Iterable[Frame]) -> Iterator[Assessment]:
        return (assessment for _, assessment in self.assess_frames(frames) if assessment)

    def restart(self) -> None:
        """Forgets the motion so far, for a break in the frames. Looks under way are still scored."""
        self._observer.reset()
        self._proposer = CandidateProposer(self._head.rule.every_s) if self._head else None
        self._moving.clear()
        self._still_key = None

    def reset(self) -> None:
        """Forgets all earlier frames and looks, to begin other footage."""
        self.restart()
        self._evidence.reset()
        self._last_s = math.inf

    def heat(self) -> Floats:
        """Recent unsteady motion over the whole picture, from 0 to 1."""
        return self._zoom.whole_heat(self._observer.heat())

    def _score_motion(self, frame: Frame) -> MotionResult | None:
        if frame.gray.shape != self._shape:
            self._shape = frame.gray.shape
            self._set_zoom(zoom_for(self.model.card.features, self._watched_area, frame))
        observation = self._observer.push(self._zoom.crop(frame))
        return self._scorer.push(observation) if observation else None

    def _set_zoom(self, zoom: Zoom) -> None:
        self._zoom = zoom
        self._observer = make_observer(self.model.card.features, zoom.watched_area)
        self._scorer = Scorer(self.model, zoom.watched_area)
        self.restart()
