"""A trained phases model: the hierarchy's graph, its dictionary of cuboids and its Markov model."""

from pathlib import Path
from typing import Any

import numpy as np

from fightcam.detection.model import Model, load_model, shipped_model_path
from fightcam.errors import ModelError
from fightcam.frames import Floats
from fightcam.phases import observer
from fightcam.phases.features import Window, sequence_features, window_features
from fightcam.phases.hmm import Beliefs, Hmm
from fightcam.phases.intervals import PHASES, Phases
from fightcam.phases.track_table import TrackTable

KIND = "phases"

WINDOWS = {"backward": Window(1.5), "centred": Window(0.9, 0.9), "whole": None}
"""The centred window is the 45 frames that the paper uses on CAVIAR."""

_BATCH = 1024


def measures_of(pixels: bool) -> tuple[str, ...]:
    return observer.PIXEL_MEASURES if pixels else observer.BOX_MEASURES


def definition(pixels: bool, window: str) -> dict[str, Any]:
    """What a model's inputs mean."""
    return {"version": observer.VERSION, "measures": list(measures_of(pixels)), "window": window}


class PhaseModel:
    def __init__(self, model: Model) -> None:
        card = model.card
        if tuple(card.labels) != PHASES:
            raise ModelError(f"{model.name}: its labels are not {', '.join(PHASES)}, in that order")
        if not any(card.features == definition(p, window) for p in (False, True) for window in WINDOWS):
            raise ModelError(f"{model.name}: was trained on other features; train it again")
        self.model = model
        self.needs_pixels: bool = card.features["measures"] == list(observer.PIXEL_MEASURES)
        self.window = WINDOWS[card.features["window"]]
        self.dictionary: Floats = model.array("dictionary").astype(np.float32)
        self.hmm = Hmm(model.array("start"), model.array("transitions"))

    def predict(self, features: Floats) -> Floats:
        """A probability for each phase. Batches keep the interpreter's memory small."""
        batches = (self.model.predict(features[at : at + _BATCH]) for at in range(0, len(features), _BATCH))
        return np.concatenate([np.empty((0, len(PHASES)), np.float32), *batches])

    def probabilities(self, track_table: TrackTable) -> Floats:
        """The probability of each phase for each row, before any smoothing."""
        if not len(track_table):
            return np.empty((0, len(PHASES)), np.float32)
        if self.window:
            rows = np.arange(len(track_table))
            return self.predict(window_features(track_table, self.dictionary, self.window, rows))
        tracks = track_table.track_rows()
        answers = self.predict(sequence_features(track_table, self.dictionary, tracks))
        return np.repeat(answers, [rows.stop - rows.start for rows in tracks], axis=0)

    def smoothed(self, track_table: TrackTable, probabilities: Floats) -> Phases:
        """Each row's phase, judged with its whole track in view."""
        phases = probabilities.argmax(axis=1)
        if self.window:
            for rows in track_table.track_rows():
                phases[rows] = self.hmm.best_path(probabilities[rows])
        return phases

    def beliefs(self, track_table: TrackTable, probabilities: Floats) -> Beliefs:
        """What the camera would have believed at each row."""
        tracks = (self.hmm.filter(probabilities[rows]) for rows in track_table.track_rows())
        return np.concatenate([np.empty((0, len(PHASES))), *tracks])


def load_phase_model(path: Path | None = None, pixels: bool = True) -> PhaseModel:
    """Loads a phases model; with no path, the shipped one for video or for tracks without pictures."""
    return PhaseModel(load_model(path or shipped_model_path("phases" if pixels else "phases-tracks"), KIND))
