"""Violent or not, from the first part of a clip that is taken as one whole sequence."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fightcam.frames import Floats
from fightcam.phases.features import Window, sequence_features, window_features
from fightcam.phases.observer import PIXEL_MEASURES
from fightcam.phases.recording import TrackTable
from fightcam.training.phases.examples import Example, moving_area, principals
from fightcam.training.phases.fitting import PhaseRecipe, learn_dictionary, select_features
from fightcam.training.phases.hierarchy import boost

FRACTIONS = (0.3, 0.5, 1.0)

_ROUNDS = 300
_NOBODY_MOVED = -2.0  # the lowest margin
_AROUND_PEAK = (Window(0.9, 0), Window(0, 0.6))  # a blow is short, and fades in a whole sequence's means
_STRETCHES = (0.9, 1.0, 1.1)  # training clips are also cut a little sooner and later


def early_scores(
    train: Sequence[Example], test: Sequence[Example], settings: PhaseRecipe
) -> NDArray[np.float64]:
    """A row for each test clip and a column for each of `FRACTIONS`. Above 0 means violent.

    This is the hierarchy's fork between normal and the rest, trained on openings of the same share.
    """
    dictionary = learn_dictionary([take for example in train for take in example.takes])

    def describe(recording: TrackTable, fraction: float) -> Floats | None:
        opening = recording.until(fraction * recording.duration_s)
        if not (people := principals(opening)):
            return None
        parts = [sequence_features(opening, dictionary, people)]
        if not settings.paper_features:
            peaks = _peaks(opening, people)
            parts += [window_features(opening, dictionary, window, peaks) for window in _AROUND_PEAK]
        return select_features(np.hstack(parts), True, len(dictionary), settings)

    scores = np.full((len(test), len(FRACTIONS)), np.nan)
    for column, fraction in enumerate(FRACTIONS):
        described = [
            (rows, example.clip.is_fight)
            for example in train
            for take in example.takes
            for cut in {min(fraction * stretch, 1) for stretch in _STRETCHES}
            if (rows := describe(take.recording, cut)) is not None
        ]
        violent = np.array([is_fight for rows, is_fight in described for _ in rows], bool)
        if len(set(violent)) < 2:
            continue
        weights = 1 / np.bincount(violent)[violent.astype(int)]
        model = boost(np.concatenate([rows for rows, _ in described]), violent, weights, _ROUNDS)
        for row, example in enumerate(test):
            if (rows := describe(example.plain.recording, fraction)) is not None:
                scores[row, column] = model.decision_function(rows).mean()
    # Evidence adds up: an answer also counts what the shorter openings showed.
    seen = np.isfinite(scores).cumsum(axis=1)
    return np.where(seen, np.nancumsum(scores, axis=1) / np.maximum(seen, 1), _NOBODY_MOVED)


def _peaks(recording: TrackTable, people: Sequence[slice]) -> NDArray[np.intp]:
    """The middle row of each person's most violent half second."""
    energy = moving_area(recording) * recording.measures[:, PIXEL_MEASURES.index("limb_speed")]
    return np.array([rows.start + np.convolve(energy[rows], np.ones(5))[2:-2].argmax() for rows in people])
