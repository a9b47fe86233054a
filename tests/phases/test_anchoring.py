import numpy as np

from fightcam.frames import Box
from fightcam.phases.anchoring import Anchor, anchored
from fightcam.phases.intervals import FIGHT, NORMAL, PHASES, find_intervals
from fightcam.phases.model import load_phase_model
from fightcam.phases.track_table import track_people
from support import walkers
from support.command import fightcam, json_lines


def fights(anchors, said):
    table = track_people(walkers.frames(walkers.brawl, 6))
    table, probabilities = anchored(
        table, np.tile(np.eye(len(PHASES), dtype=np.float32)[said], (len(table), 1)), anchors
    )
    intervals = find_intervals(table, load_phase_model().smoothed(table, probabilities))
    return [(one.track, round(one.start_s), round(one.end_s)) for one in intervals if one.phase == FIGHT]


def test_the_detector_outweighs_the_hierarchy_both_ways():
    assert fights([], FIGHT) == []
    assert fights([Anchor(3, 5, Box(0.2, 0.2, 0.6, 0.7), 1)], NORMAL) == [(1, 3, 5), (2, 3, 5)]


def test_a_fight_in_which_nobody_is_tracked_gets_a_track():
    assert fights([Anchor(3, 5, Box(0, 0, 0.05, 0.05), 1)], FIGHT) == [(3, 3, 5)]


def test_real_fights_get_the_phase_and_calm_footage_does_not(data_dir):
    for clip, expected in (("surveillance/fight/fi009.mp4", True), ("calm/normal/umn-lawn-01.mp4", False)):
        assert (
            "fight" in {line["phase"] for line in json_lines(fightcam("phases", data_dir / clip, "--json"))}
        ) == expected
