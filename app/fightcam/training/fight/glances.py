"""Finds how low the light head must rate a look before the full one is spared."""

import math
from collections.abc import Sequence

import numpy as np

from fightcam.detection.scorer import margin_of
from fightcam.detection.verifier.sizes import FULL, LIGHT
from fightcam.learning.peaks import LOWEST_PEAK
from fightcam.training.fight.embeddings import View
from fightcam.training.fight.reference_fights import Tried

_LEAST_LOOKS = 100
_PERCENTILE = 1
_CLEARANCE = 0.2


def glance_floor(tried: Sequence[Tried]) -> float:
    """Below nearly all held-out looks at fights that the full head makes a peak of, in colour or in gray."""
    margins: list[float] = []
    for _, looks, _, heads in tried:
        suspicions = np.array([candidate.suspicion for candidate in looks.candidates])
        for gray in (False, True) if looks.clip.is_fight and looks.candidates else ():
            full, light = (
                heads[size].margins(looks.embeddings[View(size, gray)], suspicions) for size in (FULL, LIGHT)
            )
            margins += light[full >= margin_of(LOWEST_PEAK)].tolist()
    if len(margins) < _LEAST_LOOKS:
        return -math.inf
    return float(np.percentile(margins, _PERCENTILE)) - _CLEARANCE
