"""A configuration that has proved usable, with the parts made from it."""

from collections.abc import Callable
from dataclasses import dataclass

from fightcam.config.schema import CameraConfig, Config, DetectionConfig
from fightcam.service.watch import FightDetector
from fightcam.sources.live import Source, open_source


def make_detector(config: DetectionConfig) -> tuple[FightDetector, float]:
    """The detector, and its model's threshold."""
    from fightcam.detection.detector import Detector, load_fight_model

    model = load_fight_model(config.model)
    return Detector(model, config.zones, config.ignore), model.threshold


@dataclass(frozen=True, slots=True)
class Setup:
    config: Config
    source: Source
    detector: FightDetector
    model_threshold: float

    @property
    def threshold(self) -> float:
        return self.config.detection.threshold or self.model_threshold


@dataclass(frozen=True, slots=True)
class Parts:
    """How the source and the detector are made."""

    source: Callable[[CameraConfig], Source] = open_source
    detector: Callable[[DetectionConfig], tuple[FightDetector, float]] = make_detector

    def assemble(self, config: Config, old: Setup | None = None) -> Setup:
        """Keeps the old parts whose settings are the same. Raises FightcamError for a bad model or file."""
        source = old.source if old and old.config.camera == config.camera else self.source(config.camera)
        keys = {"model", "zones", "ignore"}
        if old and old.config.detection.model_dump(include=keys) == config.detection.model_dump(include=keys):
            return Setup(config, source, old.detector, old.model_threshold)
        return Setup(config, source, *self.detector(config.detection))
