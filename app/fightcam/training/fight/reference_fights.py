"""Picks the fights that a model carries for its guard, with the scores that they got while held out."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from fightcam.detection.episodes import EpisodeRules
from fightcam.detection.scorer import MotionResult, margin_of
from fightcam.detection.verifier.head import Head, look_type
from fightcam.learning.peaks import peaks_of
from fightcam.learning.references import reference_arrays
from fightcam.training.fight.looks import TESTED_RENDERINGS, ClipLooks, Condition

_LOWEST = 0.01
_MAX_FIGHTS = 300


class InnerResult(NamedTuple):
    """A clip, and what a model without its scene made of it."""

    looks: ClipLooks
    motion_results: Sequence[MotionResult]
    head: Head | None


def reference_fights(tried: Sequence[InnerResult], head: Head | None) -> dict[str, Any]:
    """The reference arrays for a model with this `head`, which gets each fight in colour and gray."""
    fights = [one for one in tried if one.looks.clip.is_fight]
    fights, rules = fights[:: len(fights) // _MAX_FIGHTS + 1], EpisodeRules(1.0)
    peaks_by_fight = (
        peaks_of((result.motion for result in one.motion_results), rules, 0.3) for one in fights
    )
    evidence = [margin_of(max(peak.score for peak in peaks)) for peaks in peaks_by_fight if peaks]
    arrays = reference_arrays(np.array(evidence), len(fights))
    if head:
        best = []
        for one, rendering in product(fights, TESTED_RENDERINGS):
            seen = one.looks.replay(one.motion_results, one.head, Condition(rendering))
            peaks = peaks_of((assessment for assessment in seen if assessment.look), rules, _LOWEST)
            best += sorted(peaks, key=lambda peak: -peak.score)[:1]
        looks = np.array([peak.looks[0] for peak in best], look_type(head.embedder.width))
        scored = np.array([margin_of(peak.score) for peak in best])
        arrays |= reference_arrays(scored, len(TESTED_RENDERINGS) * len(fights), head.directions(looks))
    return arrays
