"""One camera's configuration that has proved usable, with the parts made from it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fightcam.camera.reader import LiveDetector
from fightcam.config.schema import Config
from fightcam.config.sections.camera import CameraConfig
from fightcam.config.sections.detection import DetectionConfig
from fightcam.detection.detector import Detector, load_fight_model
from fightcam.detection.model import MAX_BYTES
from fightcam.detection.verifier.client import VerifierClient
from fightcam.detection.verifier.embedder import Embedder, Network, load_live
from fightcam.detection.verifier.queue import LiveClient
from fightcam.files import sha256_of
from fightcam.sources.live import Source, open_source


def make_detector(
    config: DetectionConfig, client: VerifierClient | None = None
) -> tuple[LiveDetector, float]:
    """The detector, and its model's threshold."""
    model = load_fight_model(config.model)
    return Detector(model, config.zones, config.ignore, client), model.threshold


def model_checksum(config: DetectionConfig) -> str | None:
    """The SHA-256 of the configured model file; None for the shipped model, or if it cannot be read."""
    path = config.model
    try:
        return sha256_of(path) if path and path.is_file() and path.stat().st_size <= MAX_BYTES else None
    except OSError:
        return None


def why_unverified(config: DetectionConfig, has_head: bool, simulated: bool = False) -> str | None:
    """Why the verifier is not meant to run, for the owner; None if it is."""
    if config.verifier == "off":
        return "it is turned off"
    if not has_head:
        return "the model was trained without it"
    return "the simulated scene's figures are drawn, and it knows only people" if simulated else None


@dataclass(frozen=True, slots=True)
class CameraSetup:
    config: Config
    source: Source
    detector: LiveDetector
    model_threshold: float
    model_sha256: str | None
    client: LiveClient
    """The detector's way to the verifier."""

    @property
    def threshold(self) -> float:
        return self.config.detection.threshold or self.model_threshold

    @property
    def unverified(self) -> str | None:
        return why_unverified(
            self.config.detection, self.detector.embedder is not None, self.source.simulated
        )

    @property
    def embedder(self) -> Embedder | None:
        """The embedder that is meant to run; None if the camera is meant to run without the verifier."""
        return None if self.unverified else self.detector.embedder


@dataclass(frozen=True, slots=True)
class Factories:
    """How the source, the detector and the verifier's network are made."""

    source: Callable[[CameraConfig, Path], Source] = open_source
    detector: Callable[[DetectionConfig, VerifierClient], tuple[LiveDetector, float]] = make_detector
    network: Callable[[Embedder], Network] = load_live

    def assemble(
        self, new_client: Callable[[], LiveClient], config: Config, old: CameraSetup | None = None
    ) -> CameraSetup:
        """Builds a camera's parts.

        Keeps the old parts whose settings are the same. Raises FightcamError for a bad model or file.
        """
        is_kept = old and old.config.camera == config.camera
        source = old.source if old and is_kept else self.source(config.camera, config.storage.path)
        keys, sha256 = {"model", "zones", "ignore"}, model_checksum(config.detection)
        same = old and old.config.detection.model_dump(include=keys) == config.detection.model_dump(
            include=keys
        )
        if old and same and old.model_sha256 == sha256:
            return CameraSetup(config, source, old.detector, old.model_threshold, sha256, old.client)
        client = new_client()
        return CameraSetup(config, source, *self.detector(config.detection, client), sha256, client)
