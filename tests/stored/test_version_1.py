"""Files as release 0.1.0 wrote them. They are never regenerated: every later release must open them whole."""

import json
import math
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC
from pathlib import Path

import numpy as np
import pytest

from fightcam.camera.commands import Commands
from fightcam.camera.saved_commands import SavedCommands
from fightcam.clock import Clock
from fightcam.config.loader import load_config
from fightcam.detection.detector import Detector, load_fight_model
from fightcam.detection.verifier.embedder import make_embedder
from fightcam.detection.verifier.pool import NetworkPool
from fightcam.evidence.selection import Selection
from fightcam.evidence.store import EventStore
from fightcam.health import Health
from support.footage import flickering_brawl


@pytest.fixture
def config(tmp_path):
    shutil.copytree(Path(__file__).parent / "v1", tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "events.db")) as database:
        database.executescript((tmp_path / "events.sql").read_text())
    return load_config(tmp_path / "fightcam.yaml")


def test_config(config):
    assert (config.name, config.mqtt.host, config.mqtt.port, config.gpio.pin) == (
        "front-door",
        "broker.local",
        1884,
        17,
    )
    assert (config.detection.threshold, list(config.detection.zones)) == (0.9, ["door"])
    assert config.web.password.get_secret_value() == "01234567890"


def test_model(config):
    """It is an SVM with one centre, at the origin."""
    model = load_fight_model(config.detection.model)
    assert model.threshold == 0.8
    assert model.predict(np.full((1, 132), 0.5))[0, 0] == pytest.approx(1 - 2 * math.exp(-0.33), abs=1e-4)


def test_a_trained_model_gives_the_scores_that_it_gave(config, tmp_path):
    detector = Detector(
        load_fight_model(tmp_path / "fight.tflite"), client=NetworkPool(make_embedder()).client()
    )
    scores = [assessment.score for assessment in detector.assess(flickering_brawl())]
    assert scores == pytest.approx(json.loads((tmp_path / "fight-scores.json").read_text()), abs=0.01)


@pytest.mark.parametrize("upgraded", [False, True])
def test_events(config, upgraded):
    store = EventStore.of(config)
    if upgraded:
        store.open(lambda _: 10)
    (event,) = store.recent()
    assert (event.label, event.clip_start_s, event.clip_alert_s) == ("fight", 5, 5.5)
    assert (event.start.box, event.start.zone, event.start.time.hour) == ((0.1, 0.2, 0.3, 0.4), "door", 9)
    assert (event.end.score, event.end.duration_s, event.end.reason) == (0.99, 4, "over")
    assert store.trace(event.id) == [(-0.5, 0.91), (1, 0.99)]
    assert store.recent(1, Selection("front-door", "door", "fight", until_s=2e9)) == [event]
    assert store.days(Selection(), UTC) == {event.start.time.date(): 1}
    assert store.waiting() == [event.end]


def test_commands(config):
    saved = SavedCommands(config, Health(), print)
    armed, _ = Commands(config, 0.9, Clock(), Health(), saved, lambda: "motion").armed()
    assert not armed
