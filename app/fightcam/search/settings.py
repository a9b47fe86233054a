"""The detector that `scan` and `calibrate` run: the one that a YAML file would give the camera."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from fightcam.config.loader import load_config
from fightcam.config.schema import Config
from fightcam.config.sections.detection import VerifierChoice
from fightcam.detection.detector import Detector, load_fight_model
from fightcam.detection.episodes import EpisodeRules
from fightcam.detection.model import Model
from fightcam.detection.verifier.client import VerifierClient
from fightcam.detection.verifier.embedder import Embedder
from fightcam.detection.verifier.head import read_head
from fightcam.detection.verifier.pool import NetworkPool
from fightcam.detection.zones import WatchedArea
from fightcam.errors import FightcamError
from fightcam.frames import Frame
from fightcam.search.read_ahead import read_ahead
from fightcam.sources.decoding import turned
from fightcam.sources.file import read_video
from fightcam.sources.stillness import SkipTest, Stillness


@dataclass(frozen=True, slots=True)
class ScanSettings:
    config: Config
    model: Model
    rules: EpisodeRules
    embedder: Embedder | None
    """The verifier's embedder; None if the motion stage is to decide."""

    fps: float | None = None
    """The frame rate of files that state none."""

    threads: int = 1
    """The threads that decode each file. Its looks get one fewer, as decoding goes on meanwhile."""

    @classmethod
    def load(
        cls,
        config_path: Path | None,
        camera: str | None,
        model_path: Path | None,
        verifier: VerifierChoice | None,
        threshold: float | None = None,
        fps: float | None = None,
    ) -> "ScanSettings":
        if threshold is not None and not 0 < threshold <= 1:
            raise FightcamError("the threshold must be above 0, up to 1")
        if fps is not None and not 1 <= fps <= 240:
            raise FightcamError("fps must be from 1 to 240")
        if verifier not in (None, *get_args(VerifierChoice)):
            raise FightcamError(f"the verifier must be one of {', '.join(get_args(VerifierChoice))}")
        config = (load_config(config_path) if config_path else Config()).of_camera(camera)
        detection = config.detection
        model = load_fight_model(model_path or detection.model)
        rules = detection.rules(model.threshold)
        head = None if (verifier or detection.verifier) == "off" else read_head(model)
        return cls(
            config,
            model,
            replace(rules, threshold=threshold or rules.threshold),
            head.embedder if head else None,
            fps,
        )

    def frames(self, video: Path, can_skip: SkipTest | None = None) -> Iterator[Frame]:
        """A video's frames, turned as the camera's are, since zones and masks are drawn on those."""
        rotation = self.config.camera.rotation
        frames = (turned(frame, rotation) for frame in read_video(video, self.fps, self.threads, can_skip))
        return read_ahead(frames) if self.threads > 1 else frames

    def stillness(self) -> Stillness:
        detection = self.config.detection
        return Stillness(WatchedArea(detection.zones, detection.ignore), self.config.camera.rotation)

    def networks(self) -> NetworkPool | None:
        """The networks for videos, or None.

        The first use downloads the weights, and may raise NetworkError.
        """
        if self.embedder is None:
            return None
        self.embedder.fetch()
        return NetworkPool(self.embedder, max(self.threads - 1, 1))

    def detector(self, client: VerifierClient | None) -> Detector:
        return Detector(copy(self.model), self.config.detection.zones, self.config.detection.ignore, client)
