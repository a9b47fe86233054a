"""Trains a shots model: one graph from descriptors to the fused score, and the vocabularies beside it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fightcam.detection.graph import Graph
from fightcam.detection.model import Card, Model
from fightcam.shots.descriptors import MEMBERS, NETWORK_MEMBERS, SOURCE_OF, definition
from fightcam.shots.scorer import KIND, LABELS, usual_name, vocabulary_name
from fightcam.training.export import build_model
from fightcam.training.shots.fusion import THRESHOLD, fit_fusion, with_false_alarm_limit
from fightcam.training.shots.members import fit_members
from fightcam.training.shots.samples import Sample

_KNOWN_ANSWERS = 8
_USUAL_FROM = 200


def train_model(samples: Sequence[Sample], candidates: Sequence[str] = MEMBERS) -> Model:
    """Trains a model, which holds only those of `candidates` that earn a weight."""
    candidates = [name for name in MEMBERS if name in candidates]
    members = fit_members(samples, candidates)
    fusion = with_false_alarm_limit(
        fit_fusion(candidates, members.dev_margins, members.dev), members.dev_margins, samples
    )
    names = list(fusion.gains)
    known = samples[:: -(-len(samples) // _KNOWN_ANSWERS)]
    descriptors = members.descriptors(known)
    inputs = np.concatenate([descriptors[name] for name in names], axis=1)

    graph = Graph(inputs.shape[1])
    ends = np.cumsum([descriptors[name].shape[1] for name in names])
    margins = [
        members.classifiers[name].add_to(graph, graph.gather(graph.input, graph.indices(columns), axis=1))
        for name, columns in zip(names, np.split(np.arange(ends[-1]), ends[:-1]), strict=True)
    ]
    fused = graph.dense(
        graph.concatenate(margins), graph.constant([list(fusion.gains.values())]), [fusion.bias]
    )

    details = {
        "weights": {name: round(share, 3) for name, share in fusion.shares.items()},
        "settings": {name: members.classifiers[name].settings for name in names},
        "clips": Counter(clip.set for clip in dict.fromkeys(sample.clip for sample in samples)),
    }
    card = Card(kind=KIND, features=definition(names), labels=LABELS, threshold=THRESHOLD, details=details)
    sources = {SOURCE_OF[name] for name in names}
    arrays = {vocabulary_name(name): words for name, words in members.vocabularies.items() if name in sources}
    usual = members.descriptors(samples[:: -(-len(samples) // _USUAL_FROM)])
    arrays |= {usual_name(name): usual[name].mean(axis=0) for name in names if name in NETWORK_MEMBERS}
    answers = fusion.scores(members.margins(known))[:, None]
    return build_model(graph, graph.sigmoid(fused), card, (inputs, answers), arrays)
