"""The feature sets. An observer turns frames into rows of features, and knows no fitted model."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from fightcam.detection import appearance
from fightcam.detection.model import Model
from fightcam.detection.zones import WatchedArea
from fightcam.detection.zoom import Zoom
from fightcam.frames import Floats, Frame
from fightcam.motion import paper
from fightcam.motion.cadence import Cadence
from fightcam.motion.regions import REGION_COLUMNS, REGION_FEATURES, RegionFinder
from fightcam.motion.sampler import MIN_STEP_S, Sampler, blanked, resized

APPEARANCE_EVERY_S = 0.45
"""The shortest time between two runs of the appearance network."""

MIN_ANALYSIS_STEP_S = 0.07
"""No observer analyses frames that are closer."""

_PAPER_WINDOW = 16
_PAPER_VARIANTS: dict[str, paper.Variant] = {"paper": "kurtosis", "paper-axis-ratio": "axis_ratio"}
FEATURE_SETS = ("tiles", *_PAPER_VARIANTS)
_NO_ROWS = np.zeros((0, REGION_FEATURES), np.float32), np.zeros((0, REGION_COLUMNS), np.float32)
_TILE_SAMPLING: dict[int, dict[str, Any]] = {
    1: {},
    2: {"min_step_s": MIN_ANALYSIS_STEP_S, "level_bands": True},
    3: {"min_step_s": MIN_ANALYSIS_STEP_S, "level_bands": True},
}
"""The sampler's settings for each version of the features. The newest analyses 7.1 to 14.3 fps."""

_ZOOMS_FROM_VERSION = 3


def feature_definition(name: str, deblur: bool = False) -> dict[str, Any]:
    """Describes a feature set, for a model's card. Features that give other numbers need a new version."""
    if name == "tiles":
        return {
            "name": name,
            "version": max(_TILE_SAMPLING),
            "count": REGION_FEATURES,
            "appearance": appearance.DEFINITION,
        }
    return {"name": name, "version": 1, "count": paper.FEATURE_COUNT, "deblur": deblur}


def zoom_for(definition: Mapping[str, Any], watched_area: WatchedArea, frame: Frame) -> Zoom:
    """The part of such a frame that these features are measured on."""
    if definition["name"] == "tiles" and definition["version"] >= _ZOOMS_FROM_VERSION:
        return Zoom.onto_zones(watched_area, frame.sharpest.gray.shape)
    return Zoom(watched_area)


def known_definitions() -> list[dict[str, Any]]:
    """Every feature definition that any release has stored in a model."""
    tiles = [feature_definition("tiles") | {"version": version} for version in _TILE_SAMPLING]
    return tiles + [feature_definition(name, deblur) for name in _PAPER_VARIANTS for deblur in (False, True)]


@dataclass(frozen=True, slots=True)
class Observation:
    """One analysed frame. Its arrays are valid until the observer's next."""

    time_s: float
    restarted: bool
    """Whether the window starts here: at the first frame, a cut or a gap."""

    features: Floats
    """One row for each candidate region; none if nothing moves."""

    regions: Floats | None = None
    """Where each row's region is; None if the row is about the whole picture."""

    describe_appearance: Callable[[int], Floats] | None = None
    """Gives the appearance of a row's region. It is costly, so only some observations offer it."""


class Observer(Protocol):
    def push(self, frame: Frame) -> Observation | None: ...

    def reset(self) -> None: ...

    def heat(self) -> Floats: ...


def make_observer(definition: Mapping[str, Any], watched_area: WatchedArea) -> Observer:
    if definition["name"] == "tiles":
        return TileObserver(watched_area, definition["version"])
    return PaperObserver(watched_area, _PAPER_VARIANTS[definition["name"]], definition["deblur"])


class TileObserver:
    def __init__(self, watched_area: WatchedArea, version: int) -> None:
        self._watched_area = watched_area
        self._sampler = Sampler(watched_area.hidden, **_TILE_SAMPLING[version])
        self._finder: RegionFinder | None = None
        self._network: Model = appearance.load_appearance_model()
        self._described_s = 0.0

    def reset(self) -> None:
        self._sampler.reset()

    def heat(self) -> Floats:
        return self._finder.heat() if self._finder else np.zeros((1, 1), np.float32)

    def push(self, frame: Frame) -> Observation | None:
        measured = self._sampler.push(frame)
        if measured is None:
            return None
        shape = measured.picture.shape
        if self._finder is None or self._finder.shape != shape:
            self._finder = RegionFinder(shape, self._watched_area.watched(shape))
        if measured.measures is None:
            self._finder.reset()
            self._described_s = frame.time_s
            return Observation(frame.time_s, True, *_NO_ROWS)
        features, regions = self._finder.push(measured.measures, measured.step_s)
        if frame.time_s - self._described_s < APPEARANCE_EVERY_S:
            return Observation(frame.time_s, False, features, regions)
        self._described_s = frame.time_s
        describe = partial(appearance.describe, self._network, measured.picture)
        return Observation(frame.time_s, False, features, regions, lambda row: describe(regions[row]))


class PaperObserver:
    """The 14 whole-frame features of Deniz et al., over the last 16 analysed frames."""

    def __init__(self, watched_area: WatchedArea, variant: paper.Variant, deblur: bool) -> None:
        self._step = paper.PaperStep(deblur=deblur)
        self._variant = variant
        self._hidden = watched_area.hidden(paper.SHAPE)
        self._window: deque[Floats] = deque(maxlen=_PAPER_WINDOW)
        self._cadence = Cadence(MIN_STEP_S)

    def reset(self) -> None:
        self._cadence.reset()

    def heat(self) -> Floats:
        return np.zeros((1, 1), np.float32)

    def push(self, frame: Frame) -> Observation | None:
        if self._cadence.is_early(frame.time_s):
            return None
        follows = self._cadence.follows(frame.time_s)
        self._cadence.take(frame.time_s)
        if not follows:
            self._step.reset()
            self._window.clear()
        picture = blanked(resized(frame.gray, paper.SHAPE), self._hidden)
        measures = self._step.push(picture)
        if measures is None:
            return Observation(frame.time_s, True, np.zeros((0, paper.FEATURE_COUNT), np.float32))
        self._window.append(measures)
        return Observation(
            frame.time_s, False, paper.paper_features(np.array(self._window), self._variant)[None]
        )
