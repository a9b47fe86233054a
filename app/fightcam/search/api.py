"""What `import fightcam` offers."""

import math
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from fightcam.config.sections.detection import VerifierChoice
from fightcam.detection.assessment import Assessment
from fightcam.detection.episodes import Episodes
from fightcam.errors import VideoError
from fightcam.frames import Frame, Image
from fightcam.search.results import Fight, NearMiss, ScanResult
from fightcam.search.scanner import Scanner
from fightcam.search.settings import ScanSettings
from fightcam.sources.decoding import MAX_PIXELS, turned

__all__ = ["Fight", "FightDetector", "NearMiss", "Reading", "ScanResult", "scan"]

AnyPath = str | PathLike[str]


def scan(
    path: AnyPath,
    *,
    config: AnyPath | None = None,
    camera: str | None = None,
    model: AnyPath | None = None,
    verifier: VerifierChoice | None = None,
    threshold: float | None = None,
    fps: float | None = None,
) -> ScanResult:
    """Finds the fights in one video file. The options are those of `fightcam scan`.

    Raises FightcamError if nothing of it can be read. A later fault is in the result's `error`.
    """
    settings = ScanSettings.load(_path(config), camera, _path(model), verifier, threshold, fps)
    if Path(path).is_dir():
        raise VideoError(f"{path}: is a folder; scan each file in it")
    result = Scanner(settings).scan(Path(path)).result
    if result.error and not result.duration_s:
        raise VideoError(result.error)
    return result


class Reading(NamedTuple):
    score: float
    """The latest score, from 0 to 1."""

    events: list[Fight]
    """Each fight comes twice: when it is raised, with `end_s` None, and when it has ended."""


class FightDetector:
    """Detects fights in your own frames, of one camera, from one thread. It goes only by your times.

    Raises FightcamError if the model, the settings or the video network cannot be had.
    """

    def __init__(
        self,
        *,
        config: AnyPath | None = None,
        camera: str | None = None,
        model: AnyPath | None = None,
        verifier: VerifierChoice | None = None,
        threshold: float | None = None,
    ) -> None:
        self._settings = settings = ScanSettings.load(
            _path(config), camera, _path(model), verifier, threshold
        )
        networks = settings.networks()
        self._detector = settings.detector(networks.client() if networks else None)
        self._episodes, self._time_s, self._score = Episodes(settings.rules), -math.inf, 0.0

    def push(self, picture: Image, time_s: float) -> Reading:
        """Analyses a copy of `picture`, which is uint8: [height, width] gray, or [height, width, 3] BGR.

        Give it at least 7 a second, with rising times. It returns once any look that is due has been taken.
        """
        picture = np.array(picture, order="C")
        if picture.dtype != np.uint8 or picture.ndim < 2 or picture.shape[2:] not in ((), (3,)):
            raise ValueError(f"a picture must be uint8, gray or BGR; this is {picture.dtype} {picture.shape}")
        if min(picture.shape[:2]) < 16 or picture.shape[0] * picture.shape[1] > MAX_PIXELS:
            raise ValueError(f"a picture must be from 16x16 to 8192x4320; this is {picture.shape}")
        if not (math.isfinite(time_s) and time_s > self._time_s):
            raise ValueError(f"times must rise, but {time_s} follows {self._time_s}; finish() starts afresh")
        self._time_s, frame = time_s, Frame(picture, time_s)
        if picture.ndim == 3:
            frame = Frame(
                np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8), time_s, picture.copy
            )
        frame = turned(frame, self._settings.config.camera.rotation)
        return self._read([*self._detector.finish_before_gap(time_s), self._detector.push(frame)])

    def finish(self) -> Reading:
        """Ends any look or fight that is under way, after the last frame. The next frame starts afresh."""
        score, events = self._read(list(self._detector.finish()))
        if episode := self._episodes.close():
            events.append(Fight.of(episode))
        last_s = round(self._time_s, 2)
        self._detector.reset()
        self._episodes, self._time_s, self._score = Episodes(self._settings.rules), -math.inf, 0.0
        return Reading(
            score,
            [
                replace(one, alert_s=min(one.alert_s, last_s), end_s=one.end_s and min(one.end_s, last_s))
                for one in events
            ],
        )

    def _read(self, assessments: list[Assessment | None]) -> Reading:
        events = []
        for assessment in filter(None, assessments):
            self._score = assessment.score
            if episode := self._episodes.push(assessment):
                events.append(Fight.of(episode))
        return Reading(self._score, events)


def _path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)
