"""Picks the fights that a model carries for its guard, with the scores that they got while held out."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fightcam.detection.episodes import EpisodeRules
from fightcam.detection.model import Model
from fightcam.detection.scorer import Step, margin_of
from fightcam.detection.verifier.head import Head, look_type
from fightcam.learning.peaks import peaks_of
from fightcam.learning.references import reference_arrays
from fightcam.training.fight.looks import TESTED_VIEWS, Condition, Looks
from fightcam.training.fight.recordings import Recording

_LOWEST = 0.01
_MOST_FIGHTS = 300


class Tried(NamedTuple):
    """A clip, and what a model without its scene made of it."""

    recording: Recording
    looks: Looks
    steps: Sequence[Step]
    head: Head | None


def reference_fights(tried: Sequence[Tried], model: Model, head: Head | None) -> dict[str, Any]:
    """Arrays for the file of `model` and `head`. The head gets each fight in colour and in gray."""
    fights = [one for one in tried if one.recording.clip.is_fight]
    fights, rules = fights[:: len(fights) // _MOST_FIGHTS + 1], EpisodeRules(1.0)
    regions, evidence = [], []
    for recording, _, steps, _ in fights:
        if peaks := peaks_of((step.motion for step in steps), rules, 0.3):
            peak = max(peaks, key=lambda one: one.score)
            rows = [
                seen.features
                for seen in recording.observations()
                if len(seen.features) and seen.time_s <= peak.time_s
            ][-1]
            margins = model.predict(rows)[:, 0]
            regions.append(np.append(rows[margins.argmax()], margins.max()))
            evidence.append(margin_of(peak.score))
    arrays = reference_arrays(None, np.array(regions), np.array(evidence), len(fights))
    if head:
        best = []
        for one, view in product(fights, TESTED_VIEWS):
            seen = one.looks.replay(one.steps, one.head, Condition(view))
            peaks = peaks_of((assessment for assessment in seen if assessment.look), rules, _LOWEST)
            best += sorted(peaks, key=lambda peak: -peak.score)[:1]
        looks = np.array([peak.looks[0] for peak in best], look_type(head.embedder.width))
        scored = np.array([margin_of(peak.score) for peak in best])
        arrays |= reference_arrays(head, head.directions(looks), scored, len(TESTED_VIEWS) * len(fights))
    return arrays
