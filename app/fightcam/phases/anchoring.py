"""The fight detector says when and where there is a fight; the hierarchy says who, and what surrounds it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fightcam.detection.detector import Detector
from fightcam.detection.episodes import EpisodeRules, Episodes
from fightcam.frames import WHOLE, Box, Floats, Frame
from fightcam.phases.hmm import RULED_OUT
from fightcam.phases.intervals import FIGHT, NORMAL, PHASES
from fightcam.phases.observer import STEP_S
from fightcam.phases.track_table import TrackTable

_AROUND_S = 1.0  # the hierarchy may see the fight begin sooner, or end later
_MIN_OVERLAP = 0.2  # of the smaller box
_SHARE_OF_LIKELIEST = 0.25
_CERTAIN = np.where(np.arange(len(PHASES)) == FIGHT, 1, RULED_OUT).astype(np.float32)


class Anchor(NamedTuple):
    start_s: float
    end_s: float
    box: Box
    episode: int


def find_anchors(frames: Iterable[Frame], detector: Detector, rules: EpisodeRules) -> list[Anchor]:
    """Each look, or step of the motion stage, that has raised a fight or kept it going."""
    episodes, anchors, count = Episodes(rules), {}, 0
    for one in detector.assess(frames):
        if (episode := episodes.push(one)) and episode.end_s is None:
            count += 1
        if episodes.current and rules.is_high(one, raised=True):
            span = (one.look.from_s, one.look.to_s) if one.look else (one.time_s - 3 * STEP_S, one.time_s)
            anchors[span] = Anchor(*span, one.box or WHOLE, count)
    return list(anchors.values())


def anchored(
    table: TrackTable, probabilities: Floats, anchors: Sequence[Anchor]
) -> tuple[TrackTable, Floats]:
    """Corrects phases by the detector: nobody fights away from an anchor, and an empty one is a track."""
    result, possible = probabilities.copy(), np.zeros(len(table), bool)
    unmanned = {anchor.episode for anchor in anchors}
    for anchor in anchors:
        near = _overlaps(table.boxes, anchor.box) >= _MIN_OVERLAP
        outside_s = np.maximum(anchor.start_s - table.times_s, table.times_s - anchor.end_s)
        possible |= near & (outside_s <= _AROUND_S)
        during = near & (outside_s <= 0)
        involved = {
            track: float((1 - probabilities[during & (table.tracks == track), NORMAL]).sum())
            for track in np.unique(table.tracks[during]).tolist()
        }
        taking_part = [
            track
            for track, share in involved.items()
            if share >= _SHARE_OF_LIKELIEST * max(involved.values())
        ]
        result[during & np.isin(table.tracks, taking_part)] = _CERTAIN
        if taking_part:
            unmanned.discard(anchor.episode)
    result[~possible, NORMAL] += result[~possible, FIGHT]
    result[~possible, FIGHT] = RULED_OUT
    for episode in sorted(unmanned):
        table = _with_track(table, [anchor for anchor in anchors if anchor.episode == episode])
    return table, np.concatenate([result, np.tile(_CERTAIN, (len(table) - len(result), 1))])


def _overlaps(boxes: Floats, box: Box) -> Floats:
    corner, size = np.array(box[:2]), np.array(box[2:])
    shared = np.minimum(boxes[:, :2] + boxes[:, 2:], corner + size) - np.maximum(boxes[:, :2], corner)
    return shared.clip(0).prod(axis=1) / np.maximum(np.minimum(boxes[:, 2:].prod(axis=1), size.prod()), 1e-9)


def _with_track(table: TrackTable, anchors: Sequence[Anchor]) -> TrackTable:
    times_s = np.arange(max(anchors[0].start_s, 0), anchors[-1].end_s, STEP_S)
    at = np.searchsorted([anchor.end_s for anchor in anchors], times_s)
    return TrackTable(
        np.append(table.tracks, np.full(len(at), table.tracks.max(initial=0) + 1)),
        np.append(table.times_s, times_s),
        np.concatenate([table.boxes, np.array([anchor.box for anchor in anchors], np.float32)[at]]),
        np.pad(table.measures, ((0, len(at)), (0, 0))),
        table.cuboids,
        table.owners,
        table.duration_s,
    )
