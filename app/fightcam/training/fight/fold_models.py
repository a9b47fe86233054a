"""Both stages, fitted without any chosen folds of scenes. They have no threshold yet."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from fightcam.detection.verifier.candidates import Candidate
from fightcam.detection.verifier.embedder import Embedder
from fightcam.progress import with_progress
from fightcam.training.dataset import Clip
from fightcam.training.fight.clip_features import ClipFeatures
from fightcam.training.fight.fitting import MIN_SCENES_FOR_APPEARANCE, FittedDetector, Recipe, fit
from fightcam.training.fight.heads import RULE, fit_head
from fightcam.training.fight.looks import TESTED_RENDERINGS, ClipLooks, embed_candidates, propose
from fightcam.training.folds import scene_folds

log = logging.getLogger(__name__)


class FoldModels:
    """Fits models without chosen folds. Each clip is embedded once, where the other folds propose.

    So the head learns from the looks that a new camera would get. Sets that are for the verifier alone belong
    to no fold: each clip gives its two most suspicious looks, which are left out with its scene.
    """

    def __init__(self, observed_clips: Sequence[ClipFeatures], recipe: Recipe, folds: int) -> None:
        self.recipe, self.clips = recipe, [observed.clip for observed in observed_clips]
        own = [r for r in observed_clips if r.clip.set not in recipe.verifier_only_sets]
        self.parts = [[own[i] for i in held] for _, held in scene_folds([r.clip for r in own], folds)]
        self._motion = cache(self._fit_motion)
        self.without = cache(self._fit)
        self.looks = {r.clip: ClipLooks(r.clip) for r in own}
        self._embedder: Embedder | None = None
        if recipe.embedder is None:
            return
        proposed = self._propose([r for r in observed_clips if r.clip.set in recipe.verifier_only_sets])
        if self._are_varied([clip for clip, candidates in proposed.items() if candidates]):
            self._embedder = recipe.embedder
            self.looks = embed_candidates(recipe.embedder, proposed, (*TESTED_RENDERINGS, "degraded"))
        else:
            log.warning(
                "the model will run without the verifier, which needs suspicious motion in %d scenes of each "
                "label; train --adapt keeps it",
                MIN_SCENES_FOR_APPEARANCE,
            )

    def _propose(self, extra: Sequence[ClipFeatures]) -> dict[Clip, Sequence[Candidate]]:
        proposed: dict[Clip, Sequence[Candidate]] = {}
        for fold, part in enumerate(with_progress(self.parts, "Fitting the motion stage")):
            model = self._motion(frozenset({fold})).model()
            proposed |= {observed.clip: propose(observed, model, RULE) for observed in part}
        model = self._motion(frozenset()).model()
        for observed in extra:
            best = sorted(propose(observed, model, RULE), key=lambda one: -one.motion_margin)[:2]
            proposed[observed.clip] = sorted(best, key=lambda one: one.time_s)
        return proposed

    def _are_varied(self, clips: Sequence[Clip]) -> bool:
        """Whether there are enough scenes, and some of each label whichever two folds are left out."""
        fold_of = {r.clip.scene: fold for fold, part in enumerate(self.parts) for r in part}
        for label in (False, True):
            scenes = {clip.scene for clip in clips if clip.is_fight == label}
            if len(scenes) < MIN_SCENES_FOR_APPEARANCE or len({fold_of.get(one, one) for one in scenes}) < 3:
                return False
        return True

    def _fit_motion(self, folds: frozenset[int]) -> FittedDetector:
        return fit(
            [r for fold, part in enumerate(self.parts) if fold not in folds for r in part], self.recipe
        )

    def _fit(self, folds: frozenset[int]) -> FittedDetector:
        if self._embedder is None:
            return self._motion(folds)
        left_out = {observed.clip.scene for fold in folds for observed in self.parts[fold]}
        looks = [one for clip, one in self.looks.items() if clip.scene not in left_out]
        return replace(self._motion(folds), head=fit_head(self._embedder, looks))
