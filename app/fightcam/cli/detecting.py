"""The detector that `scan` and `calibrate` run: the one that a YAML file would give the camera."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import click

from fightcam.config.loader import load_config
from fightcam.config.schema import Config
from fightcam.detection.detector import Detector, load_fight_model
from fightcam.detection.episodes import EpisodeRules
from fightcam.detection.model import Model
from fightcam.detection.verifier.lines import Line
from fightcam.detection.verifier.pool import NetworkPool
from fightcam.detection.verifier.sizes import FULL, SIZES, Choice
from fightcam.detection.verifier.weights import fetch
from fightcam.frames import Frame
from fightcam.sources.decoding import turned
from fightcam.sources.file import read_video

config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    help="Take the model, rotation, zones, masks and rules from this YAML file.",
)
camera_option = click.option("--camera", help="Which of the file's cameras, if it lists several.")
model_option = click.option(
    "--model", type=click.Path(path_type=Path), help="A model made by fightcam train."
)
verifier_option = click.option(
    "--verifier",
    type=click.Choice(get_args(Choice)),
    help="The size of the video network, instead of the file's. For videos, auto means full.",
)


@dataclass(frozen=True, slots=True)
class ScanSettings:
    config: Config
    model: Model
    rules: EpisodeRules
    verifier: Choice

    @classmethod
    def load(
        cls,
        config_path: Path | None,
        camera: str | None,
        model_path: Path | None,
        verifier: Choice | None,
        threshold: float | None = None,
    ) -> "ScanSettings":
        config = (load_config(config_path) if config_path else Config()).of_camera(camera)
        detection = config.detection
        model = load_fight_model(model_path or detection.model)
        threshold = threshold or detection.threshold or model.threshold
        return cls(
            config,
            model,
            EpisodeRules(threshold, detection.min_duration_s, detection.release_s, detection.cooldown_s),
            "off" if model.card.verifier is None else verifier or detection.verifier,
        )

    def frames(self, video: Path) -> Iterator[Frame]:
        """Turned as the camera's are, since zones and masks are drawn on the turned picture."""
        return (turned(frame, self.config.camera.rotation) for frame in read_video(video))

    def networks(self) -> NetworkPool | None:
        """For videos. The first use downloads the weights; a NetworkError says why that failed."""
        if self.verifier == "off":
            return None
        size = SIZES.get(self.verifier, FULL)
        fetch([size])
        return NetworkPool(size)

    def detector(self, line: Line | None) -> Detector:
        return Detector(
            copy(self.model), self.config.detection.zones, self.config.detection.ignore, line=line
        )
