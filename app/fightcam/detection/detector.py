"""The one detector behind `run`, `scan`, `calibrate` and `evaluate`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from fightcam.detection.assessment import Assessment
from fightcam.detection.model import Model, load_model, shipped_model_path
from fightcam.detection.observers import FEATURE_SETS, feature_definition, make_observer
from fightcam.detection.scorer import Scorer
from fightcam.detection.zones import Site
from fightcam.errors import ModelError
from fightcam.frames import Floats, Frame, Polygon

LABELS = ("normal", "fight")
EXAMPLES = "examples"
"""The model's array with one plainly normal row of features, then one of a plain fight."""


def load_fight_model(path: Path | None = None) -> Model:
    """The shipped model, or the one at `path`. Refuses one for other features or with swapped labels."""
    model = load_model(path or shipped_model_path("fight"), "fight")
    features = model.card.features
    name = features.get("name")
    if name not in FEATURE_SETS or features != feature_definition(name, bool(features.get("deblur"))):
        raise ModelError(f"{model.name}: made for features that this fightcam does not compute ({features})")
    examples = model.array(EXAMPLES)
    if examples.shape != (2, features["count"]):
        raise ModelError(f"{model.name}: does not take the {features['count']} features that its card names")
    normal, fight = model.predict(examples)[:, 0]
    if tuple(model.card.labels) != LABELS or normal >= fight:
        raise ModelError(f"{model.name}: its labels are swapped, so it would raise alarms for calm")
    return model


class Detector:
    """Give it every frame. It belongs to one thread, and so does its model."""

    def __init__(
        self,
        model: Model,
        zones: Mapping[str, Polygon] | None = None,
        ignore: Sequence[Polygon] = (),
        backend: str | None = None,
    ) -> None:
        site = Site(zones or {}, ignore)
        self._observer = make_observer(model.card.features, site, backend)
        self._scorer = Scorer(model, site)

    def push(self, frame: Frame) -> Assessment | None:
        """None if the frame is not analysed: it came too soon after the last, or repeats it."""
        observation = self._observer.push(frame)
        return self._scorer.push(observation) if observation else None

    def assess(self, frames: Iterable[Frame]) -> Iterator[Assessment]:
        """The assessments of one piece of footage, from a fresh start."""
        self.reset()
        return filter(None, map(self.push, frames))

    def reset(self) -> None:
        self._observer.reset()

    def heat(self) -> Floats:
        """Recent unsteady motion over the whole picture, from 0 to 1."""
        return self._observer.heat()
