import subprocess
import sys

import numpy as np
import pytest

from fightcam.detection.model import Model, shipped_model_path
from fightcam.errors import ModelError
from fightcam.frames import Frame
from fightcam.phases.live import PreFightWatcher, warning_scores, warning_times
from fightcam.phases.model import PhaseModel, load_phase_model
from fightcam.phases.track_table import track_people
from support import walkers

TOP = [(0, 0), (1, 0), (1, 0.2), (0, 0.2)]
ALL = [(0, 0), (1, 0), (1, 1), (0, 1)]


@pytest.fixture(scope="module")
def brawl():
    return walkers.frames(walkers.brawl, 7, seed=9)


def warnings(watcher, frames):
    return [warning for frame in frames if (warning := watcher.push(frame))]


def test_one_warning_comes_before_the_blows_and_none_for_passers_by(model_path, brawl):
    [warning] = warnings(PreFightWatcher(model_path), brawl)
    assert 2 < warning.time_s < 3
    assert warning.box.y < 0.5 < warning.box.y + warning.box.height
    assert not warnings(PreFightWatcher(model_path), walkers.frames(walkers.passing, 5, seed=9))


@pytest.mark.parametrize("shipped", [False, True])
def test_the_camera_believes_what_evaluation_measures(model_path, brawl, shipped):
    path = None if shipped else model_path
    watcher, model, track_table = PreFightWatcher(path), load_phase_model(path), track_people(brawl)
    live, warned = {}, []
    for frame in brawl:
        warned += [warning.time_s for warning in warnings(watcher, [frame])]
        live.update({(track, frame.time_s): belief for track, belief in watcher.beliefs.items()})
    beliefs = model.beliefs(track_table, model.probabilities(track_table))
    rows = zip(track_table.tracks, track_table.times_s, strict=True)
    assert np.array([live[row] for row in rows]) == pytest.approx(beliefs, abs=1e-4)
    scores = warning_scores(track_table.measures, beliefs)
    assert warned == warning_times(track_table.times_s, scores, watcher.threshold)


def test_somebody_alone_raises_no_warning_at_any_threshold(model_path):
    watcher = PreFightWatcher(model_path)
    watcher.threshold = 1e-12
    assert not warnings(watcher, walkers.frames(lambda t: walkers.brawl(t)[:1], 3))
    assert watcher.beliefs


def test_zones_and_ignored_areas(model_path, brawl):
    assert not warnings(PreFightWatcher(model_path, {"sky": TOP}), brawl)
    assert not warnings(PreFightWatcher(model_path, ignore=[ALL]), brawl)
    assert [w.zone for w in warnings(PreFightWatcher(model_path, {"sky": TOP, "yard": ALL}), brawl)] == [
        "yard"
    ]


def test_cooldown_outlasts_a_gap_but_not_a_reset_or_a_clock_that_restarts(model_path, brawl):
    watcher = PreFightWatcher(model_path)

    def rush_at(start_s):
        return len(warnings(watcher, [Frame(f.gray, f.time_s + start_s) for f in brawl[:32]]))

    assert [rush_at(start_s) for start_s in (100, 105, 120, 0)] == [1, 0, 1, 1]
    watcher.reset()
    assert rush_at(5) == 1


def test_the_camera_refuses_a_model_that_looks_ahead():
    with pytest.raises(ModelError, match="backward window"):
        PreFightWatcher(shipped_model_path("phases-tracks"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"normal","pre_fight"', b'"pre_fight","normal"', "its labels"),
        (b'"closing_speed"', b'"opening_speed"', "other features"),
    ],
)
def test_a_model_for_other_labels_or_features_is_refused(model_path, old, new, message):
    with pytest.raises(ModelError, match=message):
        PhaseModel(Model(model_path.read_bytes().replace(old, new)))


def test_the_watcher_loads_no_training_library():
    code = "import sys, fightcam.phases.live as live; live.PreFightWatcher(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "scipy", "matplotlib", "fightcam.training"} & set(modules.split())
