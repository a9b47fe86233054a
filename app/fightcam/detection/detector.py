"""The one detector behind `run`, `scan`, `calibrate` and `evaluate`."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from fightcam.detection.assessment import Assessment
from fightcam.detection.model import Model, load_model, shipped_model_path
from fightcam.detection.observers import SHORTEST_STEP_S, known_definitions, make_observer
from fightcam.detection.scorer import Scorer
from fightcam.detection.verifier.candidates import GATE, Look, Proposer
from fightcam.detection.verifier.head import Lesson, read_heads
from fightcam.detection.verifier.judge import Judge
from fightcam.detection.verifier.lines import Line
from fightcam.detection.verifier.sizes import FULL, Size
from fightcam.detection.zones import Site
from fightcam.errors import ModelError
from fightcam.frames import Floats, Frame, Polygon

LABELS = ("normal", "fight")
EXAMPLES = "examples"
"""The model's array with one plainly normal row of features, then one of a plain fight."""

CALM_REST_S = 0.37
STILL_REST_S = 0.67
"""Frames may come this late while nothing is suspicious, and while nothing moves at all."""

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
    read_heads(model)
    return model


class Detector:
    """Give it every frame. It belongs to one thread, and so does its model.

    Without a `line` to the verifier, or with a model that has no heads, the motion stage decides. Footage
    that is to teach the heads needs `glances` off, so that each look has the line's own size.
    """

    def __init__(
        self,
        model: Model,
        zones: Mapping[str, Polygon] | None = None,
        ignore: Sequence[Polygon] = (),
        line: Line | None = None,
        glances: bool = True,
    ) -> None:
        self._site = site = Site(zones or {}, ignore)
        self._observer = make_observer(model.card.features, site)
        self._scorer = Scorer(model, site)
        self._proposer = Proposer()
        self._heads = read_heads(model)
        self._judge = Judge(self._heads, line, glances)
        self.has_heads = model.card.verifier is not None
        self._moving: deque[Frame] = deque(maxlen=FULL.frames)
        self._last_s = math.inf
        self.rest_s = SHORTEST_STEP_S

    def push(self, frame: Frame) -> Assessment | None:
        """None if the frame is not analysed: it came too soon after the last, or repeats it."""
        observation = self._observer.push(frame)
        if observation is None:
            return None
        step, look = self._scorer.push(observation), None
        if self._judge.listening:
            if step.motion.box is not None:
                self._moving.append(frame)
            if candidate := self._proposer.push(step):
                look = Look(candidate, tuple(self._moving), self._site)
        assessment = self._judge.push(step.motion, look)
        if not assessment.ready or step.suspicion >= GATE or self._judge.is_engaged:
            self.rest_s = SHORTEST_STEP_S
        else:
            self.rest_s = STILL_REST_S if step.motion.box is None else CALM_REST_S
        return assessment

    def teach(self, size: Size, lesson: Lesson) -> None:
        """In place of the lesson before. Any thread may call it."""
        self._judge.heads = self._heads | {size: self._heads[size].taught(lesson)}

    def finish(self) -> Iterator[Assessment]:
        """What follows the last frame of footage, in steps of a tenth of a second, until looks are over."""
        return self._judge.finish()

    def bridge(self, time_s: float) -> Iterator[Assessment]:
        """For footage, before each frame: after a long gap, what was under way before it comes to its end."""
        gap_s, self._last_s = time_s - self._last_s, time_s
        if gap_s > _GAP_S:
            yield from self.finish()
            self.reset()
            self._last_s = time_s

    def follow(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame | None, Assessment | None]]:
        """Each frame of one piece of footage with its assessment, and the assessments that have no frame."""
        self.reset()
        for frame in frames:
            yield from ((None, assessment) for assessment in self.bridge(frame.time_s))
            yield frame, self.push(frame)
        yield from ((None, assessment) for assessment in self.finish())

    def assess(self, frames: Iterable[Frame]) -> Iterator[Assessment]:
        return (assessment for _, assessment in self.follow(frames) if assessment)

    def reset(self) -> None:
        self._observer.reset()
        self._judge.reset()
        self._proposer = Proposer()
        self._moving.clear()
        self._last_s = math.inf

    def heat(self) -> Floats:
        """Recent unsteady motion over the whole picture, from 0 to 1."""
        return self._observer.heat()
