from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fightcam.detection.detector import EXAMPLES, load_fight_model
from fightcam.detection.verifier.head import read_heads
from fightcam.detection.verifier.sizes import EMBEDDING_WIDTH, FULL, LIGHT, SIZES
from fightcam.errors import ModelError
from fightcam.training.dataset import Clip
from fightcam.training.export import save_model
from fightcam.training.fight import fitting
from fightcam.training.fight.classifiers import Svm
from fightcam.training.fight.glances import glance_floor
from fightcam.training.fight.heads import fit_head
from fightcam.training.fight.looks import VIEWS, Looks
from fightcam.training.fight.reference_fights import Tried
from support.verifier import HEAD, HEADS, embedding, look, write_model


def embeddings(rng, is_fight, count):
    rows = rng.normal(size=(count, EMBEDDING_WIDTH)).astype(np.float32)
    rows[:, -40:] += 1 if is_fight else -1
    return rows


def with_heads(head):
    shipped = load_fight_model()
    parts = shipped.card.features, Svm.from_model(shipped), shipped.array(EXAMPLES), None
    return fitting.Fitted(*parts, dict.fromkeys(SIZES.values(), head)).model(0.9)


def test_a_fitted_head_tells_new_looks_apart_and_survives_the_file():
    rng = np.random.default_rng(0)
    looks = [
        Looks(
            Clip(Path(str(index)), index % 2 == 1, "set", f"scene {index // 4}"),
            [look(1).candidate] * 3,
            {view: embeddings(rng, index % 2, 3) for view in VIEWS},
        )
        for index in range(60)
    ]
    head = fit_head(looks, FULL)
    new = np.concatenate([embeddings(rng, False, 50), embeddings(rng, True, 50)])
    margins = head.margins(new, np.zeros(100))
    assert np.quantile(margins[:50], 0.9) < np.quantile(margins[50:], 0.1)
    assert (head.margins(new, np.ones(100)) > margins).all()
    np.testing.assert_array_equal(read_heads(with_heads(head))[FULL].margins(new, np.zeros(100)), margins)


def test_a_floor_survives_the_file_and_is_optional():
    assert read_heads(with_heads(replace(HEAD, floor=-1.25)))[LIGHT].floor == -1.25
    assert read_heads(with_heads(HEAD))[LIGHT].floor == -np.inf


def test_the_floor_lies_under_the_fights_that_the_full_head_sees_if_there_are_enough():
    def tried(is_fight, full, light, count):
        rows = {view: np.array([embedding(full if view.size == FULL else light)] * count) for view in VIEWS}
        clip = Clip(Path("clip"), is_fight, "set", "scene")
        return Tried(None, Looks(clip, [look(1).candidate] * count, rows), [], HEADS)

    irrelevant = [tried(False, 2, -3, 60), tried(True, -2, -3, 60)]
    assert -1.5 < glance_floor([*irrelevant, tried(True, 2, 1, 50), tried(True, 0.5, -1, 5)]) < -1
    assert glance_floor([*irrelevant, tried(True, 2, 1, 10)]) == -np.inf


@pytest.mark.parametrize("fault", [{"slopes": np.zeros(3)}, {"bias": np.array(np.nan)}], ids=["shape", "nan"])
def test_a_damaged_head_is_refused(tmp_path, fault):
    save_model(with_heads(replace(HEAD, **fault)), tmp_path / "m.tflite")
    with pytest.raises(ModelError, match="heads are damaged"):
        load_fight_model(tmp_path / "m.tflite")


def test_heads_for_another_network_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "DEFINITION", {"network": "another", "version": 1})
    with pytest.raises(ModelError, match="does not run"):
        load_fight_model(write_model(tmp_path / "m.tflite"))
