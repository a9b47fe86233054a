"""Each clip's embedded looks, and a replay of the whole detector on them, without the video."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fightcam.detection.assessment import Assessment
from fightcam.detection.model import Model
from fightcam.detection.scorer import MotionResult
from fightcam.detection.verifier.candidates import Candidate, CandidateProposer, Look
from fightcam.detection.verifier.client import OfflineClient
from fightcam.detection.verifier.embedder import Embedder
from fightcam.detection.verifier.evidence import EvidenceAccumulator
from fightcam.detection.verifier.head import Head, LookRows, look_rows
from fightcam.detection.verifier.rule import EvidenceRule
from fightcam.detection.zones import WatchedArea
from fightcam.detection.zoom import Zoom
from fightcam.frames import Floats
from fightcam.training.dataset import Clip
from fightcam.training.fight.clip_features import ClipFeatures
from fightcam.training.fight.embeddings import Rendering, embed_all

TESTED_RENDERINGS: tuple[Rendering, ...] = ("colour", "gray")


class Condition(NamedTuple):
    """A kind of camera to test for: how it renders a look, and how long a look takes on it."""

    rendering: Rendering = "colour"
    look_s: float | None = None
    """The seconds that a look takes; by default, the embedder's modelled time."""


USUAL = Condition()


@dataclass(frozen=True, slots=True)
class ClipLooks:
    clip: Clip
    candidates: Sequence[Candidate] = ()
    embeddings: Mapping[Rendering, Floats] = field(default_factory=dict)
    """A row for each candidate."""

    def rows(self, rendering: Rendering) -> LookRows:
        return look_rows(
            self.embeddings[rendering], [candidate.motion_margin for candidate in self.candidates]
        )

    def replay(
        self, motion_results: Sequence[MotionResult], head: Head | None, condition: Condition = USUAL
    ) -> Iterator[Assessment]:
        """What a Detector would say of the clip. Motion margins come from `motion_results`, of any model."""
        if head is None:
            yield from (result.motion for result in motion_results)
            return
        motion_margins, zoom = (
            {result.motion.time_s: result.motion_margin for result in motion_results},
            Zoom(WatchedArea()),
        )
        looks = {
            one.time_s: Look(replace(one, motion_margin=motion_margins[one.peak_s]), (), zoom, head.embedder)
            for one in self.candidates
        }
        rows = dict(zip(looks, self.embeddings[condition.rendering], strict=True))
        client = OfflineClient(lambda look: rows[look.candidate.time_s], condition.look_s)
        evidence = EvidenceAccumulator(head, client)
        for result in motion_results:
            yield evidence.push(result.motion, looks.get(result.motion.time_s))
        yield from evidence.finish()


def propose(observed: ClipFeatures, model: Model, rule: EvidenceRule) -> list[Candidate]:
    return list(filter(None, map(CandidateProposer(rule.every_s).push, observed.motion_results(model))))


def embed_candidates(
    embedder: Embedder,
    proposed: Mapping[Clip, Sequence[Candidate]],
    renderings: Sequence[Rendering] = TESTED_RENDERINGS,
) -> dict[Clip, ClipLooks]:
    embedded = embed_all(embedder, [clip.path for clip in proposed], list(proposed.values()), renderings)
    return {
        clip: ClipLooks(clip, candidates, embeddings)
        for (clip, candidates), embeddings in zip(proposed.items(), embedded, strict=True)
    }
