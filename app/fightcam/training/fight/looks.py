"""What the verifier is shown of each clip, and what the whole cascade then says, without the video."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fightcam.detection.assessment import Assessment
from fightcam.detection.model import Model
from fightcam.detection.scorer import Step
from fightcam.detection.verifier.candidates import Candidate, Look, Proposer
from fightcam.detection.verifier.client import OfflineClient
from fightcam.detection.verifier.embedder import Embedder
from fightcam.detection.verifier.evidence import EvidenceAccumulator
from fightcam.detection.verifier.head import Head, LookRows, look_rows
from fightcam.detection.verifier.rule import EvidenceRule
from fightcam.detection.zones import Site
from fightcam.detection.zoom import Zoom
from fightcam.frames import Floats
from fightcam.training.dataset import Clip
from fightcam.training.fight.embeddings import View, embed_all
from fightcam.training.fight.recordings import Recording

TESTED_VIEWS: tuple[View, ...] = ("colour", "gray")


class Condition(NamedTuple):
    """A camera, as far as the verifier is concerned."""

    view: View = "colour"
    look_s: float | None = None
    """By default, the embedder's modelled time."""


USUAL = Condition()


@dataclass(frozen=True, slots=True)
class Looks:
    clip: Clip
    candidates: Sequence[Candidate] = ()
    embeddings: Mapping[View, Floats] = field(default_factory=dict)
    """A row for each candidate."""

    def rows(self, view: View) -> LookRows:
        return look_rows(self.embeddings[view], [candidate.suspicion for candidate in self.candidates])

    def replay(
        self, steps: Sequence[Step], head: Head | None, condition: Condition = USUAL
    ) -> Iterator[Assessment]:
        """What a Detector says. Steps of a model other than the proposing one give their own suspicion."""
        if head is None:
            yield from (step.motion for step in steps)
            return
        suspicions, zoom = {step.motion.time_s: step.suspicion for step in steps}, Zoom(Site())
        looks = {
            one.time_s: Look(replace(one, suspicion=suspicions[one.peak_s]), (), zoom, head.embedder)
            for one in self.candidates
        }
        rows = dict(zip(looks, self.embeddings[condition.view], strict=True))
        client = OfflineClient(lambda look: rows[look.candidate.time_s], condition.look_s)
        evidence = EvidenceAccumulator(head, client)
        for step in steps:
            yield evidence.push(step.motion, looks.get(step.motion.time_s))
        yield from evidence.finish()


def propose(recording: Recording, model: Model, rule: EvidenceRule) -> list[Candidate]:
    return list(filter(None, map(Proposer(rule.every_s).push, recording.steps(model))))


def look_at(
    embedder: Embedder, proposed: Mapping[Clip, Sequence[Candidate]], views: Sequence[View] = TESTED_VIEWS
) -> dict[Clip, Looks]:
    embedded = embed_all(embedder, [clip.path for clip in proposed], list(proposed.values()), views)
    return {
        clip: Looks(clip, candidates, embeddings)
        for (clip, candidates), embeddings in zip(proposed.items(), embedded, strict=True)
    }
