"""Scores segments with a trained model."""

import logging
from pathlib import Path

import numpy as np

from fightcam.detection.model import Model, load_model, shipped_model_path
from fightcam.detection.verifier.xclip.weights import fetch
from fightcam.errors import ModelError, NetworkError
from fightcam.frames import Floats
from fightcam.shots.descriptors import (
    MEMBERS,
    NETWORK_MEMBERS,
    SIFT_SOURCES,
    SOURCE_OF,
    definition,
    describe,
    measure,
)
from fightcam.shots.segments import Segment

log = logging.getLogger(__name__)

KIND = "shots"
LABELS = ["normal", "violent"]


def vocabulary_name(source: str) -> str:
    return f"vocabulary/{source}"


def usual_name(member: str) -> str:
    return f"usual/{member}"


class ShotScorer:
    """Scores segments. The graph takes its members' descriptors side by side, in the order of MEMBERS.

    A member that earned no weight is absent from the model, so it is never computed.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.members = [member for member in MEMBERS if member in model.card.features]
        if model.card.labels != LABELS:
            raise ModelError(f"{model.name}: its labels are {model.card.labels}, not {LABELS}")
        if not self.members or model.card.features != definition(self.members):
            raise ModelError(f"{model.name}: was trained on other features; train it again with this version")
        self._stand_ins: dict[str, Floats] = {}
        if needy := [member for member in self.members if member in NETWORK_MEMBERS]:
            try:
                fetch()
            except NetworkError as error:
                log.warning(
                    "%s Without the video network, the ranking is poorer and few shots are flagged.", error
                )
                self._stand_ins = {member: model.array(usual_name(member)) for member in needy}
        sources = {SOURCE_OF[member] for member in self.members}.intersection(SIFT_SOURCES)
        self._vocabularies = {
            source: model.array(vocabulary_name(source)).astype(np.float32) for source in sources
        }

    def score(self, segment: Segment) -> float:
        """How violent a segment is, from 0 to 1."""
        if segment.blank:
            return 0.0
        members = [member for member in self.members if member not in self._stand_ins]
        described = self._stand_ins | describe(measure(segment, members), self._vocabularies)
        row = np.concatenate([described[member] for member in self.members])
        return float(self.model.predict(row[None])[0, 0])


def load_scorer(path: Path | None = None) -> ShotScorer:
    """A scorer with the model at `path`, or else the shipped one."""
    return ShotScorer(load_model(path or shipped_model_path(KIND), KIND))
