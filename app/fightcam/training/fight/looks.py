"""What the verifier is shown of each clip, and what the whole cascade then says, without the video."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fightcam.detection.assessment import Assessment
from fightcam.detection.model import Model
from fightcam.detection.scorer import Step
from fightcam.detection.verifier.candidates import Candidate, Look, Proposer
from fightcam.detection.verifier.head import Head
from fightcam.detection.verifier.judge import Judge
from fightcam.detection.verifier.lines import MODELLED_LOOK_S, ModelledLine
from fightcam.detection.verifier.sizes import FULL, SIZES, Size
from fightcam.detection.zones import Site
from fightcam.frames import Floats
from fightcam.training.dataset import Clip
from fightcam.training.fight.embeddings import View, embed_all
from fightcam.training.fight.recordings import Recording

VIEWS = [View(size, gray) for size in SIZES.values() for gray in (False, True)]
WORN_VIEWS = [View(size, worn=True) for size in SIZES.values()]


class Condition(NamedTuple):
    """A camera, as far as the verifier is concerned."""

    view: View
    look_s: float = MODELLED_LOOK_S
    is_busy: bool = False
    """As if plainly normal looks had come before the clip, so that its first begins with a glance too."""


USUAL = Condition(View(FULL))


@dataclass(frozen=True, slots=True)
class Looks:
    clip: Clip
    candidates: Sequence[Candidate] = ()
    embeddings: Mapping[View, Floats] = field(default_factory=dict)
    """A row for each candidate."""

    def replay(
        self, steps: Sequence[Step], heads: Mapping[Size, Head], condition: Condition = USUAL
    ) -> Iterator[Assessment]:
        """What a Detector says. Steps of a model other than the proposing one give their own suspicion."""
        suspicions = {step.motion.time_s: step.suspicion for step in steps}
        looks = {
            one.time_s: Look(replace(one, suspicion=suspicions[one.peak_s]), (), Site())
            for one in self.candidates
        }
        rows = {view: dict(zip(looks, found, strict=True)) for view, found in self.embeddings.items()}

        def embed(look: Look, size: Size) -> Floats:
            return rows[condition.view._replace(size=size)][look.candidate.time_s]

        judge = Judge(heads, ModelledLine(condition.view.size, embed, condition.look_s))
        judge.glances_until_s = math.inf if condition.is_busy else -math.inf
        for step in steps:
            yield judge.push(step.motion, looks.get(step.motion.time_s))
        yield from judge.finish()


def propose(recording: Recording, model: Model) -> list[Candidate]:
    return list(filter(None, map(Proposer().push, recording.steps(model))))


def look_at(proposed: Mapping[Clip, Sequence[Candidate]], views: Sequence[View] = VIEWS) -> dict[Clip, Looks]:
    embedded = embed_all([clip.path for clip in proposed], list(proposed.values()), views)
    return {
        clip: Looks(clip, candidates, embeddings)
        for (clip, candidates), embeddings in zip(proposed.items(), embedded, strict=True)
    }
