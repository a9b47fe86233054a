"""Recent scores, reduced for the page. NumPy does the long loops, so the camera's thread is not held up."""

import numpy as np
from numpy.typing import NDArray

from fightcam.detection.assessment import Assessment
from fightcam.detection.episodes import EpisodeRules, find_episodes

Series = NDArray[np.float64]

_POINTS = 300
_SHORTEST_STEP_S = 0.25  # a usable camera is scored at least this often, so an empty step is a real gap


def peaks(times_s: Series, scores: Series, start_s: float, end_s: float) -> list[float | None]:
    """The highest score in each of a few hundred equal steps; None where there is none. NaN is no score."""
    steps = int(np.clip((end_s - start_s) / _SHORTEST_STEP_S, 1, _POINTS))
    inside = (times_s >= start_s) & (times_s <= end_s)
    step = ((times_s[inside] - start_s) / max(end_s - start_s, _SHORTEST_STEP_S) * steps).astype(int)
    highest = np.full(steps, np.nan)
    np.fmax.at(highest, step.clip(max=steps - 1), scores[inside])
    return [None if score != score else score for score in highest.round(3).tolist()]


def alert_times(times_s: Series, scores: Series, rules: EpisodeRules) -> list[float]:
    """When each fight that `rules` would have raised began.

    The real episode logic decides, but it sees only the scores that can change its mind: those on either
    side of a crossing of the threshold, and those around the moment of each possible release.
    """
    if not len(scores):
        return []
    high = scores >= rules.threshold
    before_crossing = np.flatnonzero(high[:-1] != high[1:])
    last_high = before_crossing[high[before_crossing]]
    release = np.searchsorted(times_s, times_s[last_high] + rules.release_s)
    wanted = np.concatenate(
        [[0, len(scores) - 1], before_crossing, before_crossing + 1, release - 1, release]
    )
    kept = np.unique(wanted.clip(0, len(scores) - 1))
    assessments = map(Assessment, times_s[kept].tolist(), scores[kept].tolist())
    return [episode.start_s for episode in find_episodes(assessments, rules)]
