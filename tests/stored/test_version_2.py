"""Files as commit c5d3752 wrote them: a model of format 1 with heads, and an event store of version 2.

They are never regenerated: every later release must open them whole.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fightcam.config.loader import load_config
from fightcam.detection.detector import Detector, load_fight_model
from fightcam.detection.verifier.head import read_head
from fightcam.detection.verifier.pool import NetworkPool
from fightcam.evidence.peak_store import PeakStore
from fightcam.evidence.store import EventStore
from fightcam.learning.references import read_references
from support.command import fightcam
from support.footage import flickering_brawl
from support.video import write_video

STORED = Path(__file__).parent / "v2"
MODEL = STORED / "fight.tflite"


def scores(path):
    model = load_fight_model(path)
    detector = Detector(model, client=NetworkPool(read_head(model).embedder).client())
    return [assessment.score for assessment in detector.assess(flickering_brawl())]


def test_a_model_with_heads_gives_the_scores_of_its_full_looks():
    assert scores(MODEL) == pytest.approx(json.loads((STORED / "fight-scores.json").read_text()), abs=0.01)


def test_its_guard_has_the_same_fights():
    model = load_fight_model(MODEL)
    references = read_references(model, read_head(model))
    assert (references.caught(model.threshold), references.total) == (100, 452)


def test_it_can_still_be_adapted(tmp_path):
    (tmp_path / "normal").mkdir()
    write_video(tmp_path / "normal/a.mp4", (frame.gray for frame in flickering_brawl()), 13)
    said = fightcam("train", tmp_path, "--base", MODEL, "-o", tmp_path / "m.tflite").stdout
    assert "Alarms in your normal clips: 1 before, 0 after." in said
    assert len(read_head(load_fight_model(tmp_path / "m.tflite")).lessons) == 1


@pytest.mark.parametrize("size", ["full", "light"])
def test_a_file_that_names_a_size_loads(tmp_path, size):
    (tmp_path / "f.yaml").write_text(f"detection: {{verifier: {size}}}\n")
    assert load_config(tmp_path / "f.yaml").detection.verifier == size


@pytest.mark.parametrize("damaged", [False, True])
def test_peaks_keep_their_marks_and_embeddings_and_meet_no_other_embedder(tmp_path, damaged):
    with closing(sqlite3.connect(tmp_path / "events.db")) as database:
        database.executescript((STORED / "events.sql").read_text())
        database.executescript("UPDATE peaks SET looks = x'00' WHERE number = 1;" * damaged)
    events = EventStore(tmp_path, tmp_path)
    events.open(lambda _: 10)
    store = PeakStore(events, "door")
    old, new = (read_head(load_fight_model(path)).embedder.id for path in (MODEL, None))
    *alert, near_miss = store.peaks(old)
    assert [(peak.label, peak.event_id) for peak in alert] == [("false_alarm", events.recent()[0].id)][
        damaged:
    ]
    assert (near_miss.label, near_miss.looks["embedding"].shape) == ("fight", (5, 512))
    last = near_miss.looks[-1]
    assert (last["motion"], last["carried"], last["embedding"][0]) == pytest.approx(
        (0.963, -0.2, 0.5), abs=1e-3
    )
    assert store.watched_s(old) == pytest.approx(5.47, abs=0.01)
    assert store.lessons()[0][1] == {1: "false_alarm", 2: "fight"}
    assert (store.peaks(new), list(store.marked_by_others(new))) == ([], [2, 1])
