"""Both stages, fitted without any chosen folds of scenes. They have no threshold yet."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from fightcam.detection.verifier.candidates import Candidate
from fightcam.detection.verifier.embedder import Embedder
from fightcam.progress import with_progress
from fightcam.training.dataset import Clip
from fightcam.training.fight.fitting import LEAST_SCENES_FOR_LOOKS, Fitted, Recipe, fit
from fightcam.training.fight.heads import RULE, fit_head
from fightcam.training.fight.looks import TESTED_VIEWS, Looks, look_at, propose
from fightcam.training.fight.recordings import Recording
from fightcam.training.folds import scene_folds

log = logging.getLogger(__name__)


class FoldModels:
    """The network looks at each clip once, where the motion stage of the other folds proposes.

    So the head learns from the looks that a new camera would get. Sets that are for the verifier alone
    belong to no fold: each clip gives its two most suspicious looks, which are left out with its scene.
    """

    def __init__(self, recordings: Sequence[Recording], recipe: Recipe, folds: int) -> None:
        self.recipe = recipe
        own = [r for r in recordings if r.clip.set not in recipe.verifier_only_sets]
        self.parts = [[own[i] for i in held] for _, held in scene_folds([r.clip for r in own], folds)]
        self._motion = cache(self._fit_motion)
        self.without = cache(self._fit)
        self.looks = {r.clip: Looks(r.clip) for r in own}
        self._embedder: Embedder | None = None
        if recipe.embedder is None:
            return
        proposed = self._propose([r for r in recordings if r.clip.set in recipe.verifier_only_sets])
        if self._are_varied([clip for clip, candidates in proposed.items() if candidates]):
            self._embedder = recipe.embedder
            self.looks = look_at(recipe.embedder, proposed, (*TESTED_VIEWS, "worn"))
        else:
            log.warning(
                "the model will run without the verifier, which needs suspicious motion in %d scenes of each "
                "label; train --adapt keeps it",
                LEAST_SCENES_FOR_LOOKS,
            )

    def _propose(self, extra: Sequence[Recording]) -> dict[Clip, Sequence[Candidate]]:
        proposed: dict[Clip, Sequence[Candidate]] = {}
        for fold, part in enumerate(with_progress(self.parts, "Fitting the motion stage")):
            model = self._motion(frozenset({fold})).model()
            proposed |= {recording.clip: propose(recording, model, RULE) for recording in part}
        model = self._motion(frozenset()).model()
        for recording in extra:
            best = sorted(propose(recording, model, RULE), key=lambda one: -one.suspicion)[:2]
            proposed[recording.clip] = sorted(best, key=lambda one: one.time_s)
        return proposed

    def _are_varied(self, clips: Sequence[Clip]) -> bool:
        """Enough scenes, and some of each label whichever two folds are left out."""
        fold_of = {r.clip.scene: fold for fold, part in enumerate(self.parts) for r in part}
        for label in (False, True):
            scenes = {clip.scene for clip in clips if clip.is_fight == label}
            if len(scenes) < LEAST_SCENES_FOR_LOOKS or len({fold_of.get(one, one) for one in scenes}) < 3:
                return False
        return True

    def _fit_motion(self, folds: frozenset[int]) -> Fitted:
        return fit(
            [r for fold, part in enumerate(self.parts) if fold not in folds for r in part], self.recipe
        )

    def _fit(self, folds: frozenset[int]) -> Fitted:
        if self._embedder is None:
            return self._motion(folds)
        left_out = {recording.clip.scene for fold in folds for recording in self.parts[fold]}
        looks = [one for clip, one in self.looks.items() if clip.scene not in left_out]
        return replace(self._motion(folds), head=fit_head(self._embedder, looks))
