from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fightcam.detection.detector import load_fight_model
from fightcam.detection.verifier.embedder import make_embedder
from fightcam.detection.verifier.head import look_rows, read_head
from fightcam.errors import ModelError
from fightcam.training.dataset import Clip
from fightcam.training.fight.heads import fit_head
from fightcam.training.fight.looks import TESTED_RENDERINGS, ClipLooks
from support.verifier import HEAD, TOY, look, model_with, write_model

XCLIP = make_embedder()


def embeddings(rng, is_fight, count):
    rows = rng.normal(size=(count, XCLIP.width)).astype(np.float32)
    rows[:, -40:] += 1 if is_fight else -1
    return rows


def test_a_fitted_head_tells_new_looks_apart_and_survives_the_file():
    rng = np.random.default_rng(0)
    looks = [
        ClipLooks(
            Clip(Path(str(index)), index % 2 == 1, "set", f"scene {index // 4}"),
            [look(1).candidate] * 3,
            {rendering: embeddings(rng, index % 2, 3) for rendering in TESTED_RENDERINGS},
        )
        for index in range(60)
    ]
    head = fit_head(XCLIP, looks)
    new = np.concatenate([embeddings(rng, False, 50), embeddings(rng, True, 50)])
    margins = head.margins(look_rows(new))
    assert np.quantile(margins[:50], 0.9) < np.quantile(margins[50:], 0.1)
    assert (head.margins(look_rows(new, motion=1)) > margins).all()
    stored = read_head(model_with(head))
    np.testing.assert_array_equal(stored.margins(look_rows(new)), margins)
    assert (stored.embedder.id, stored.rule) == (XCLIP.id, head.rule)


@pytest.mark.parametrize(
    "fault",
    [
        {"slopes": np.zeros(3)},
        {"bias": np.array(np.nan)},
        {"cue_weights": {"sound": 1.0}},
        {"rule": HEAD.rule.model_copy(update={"averages": ()})},
    ],
    ids=["shape", "nan", "cue", "rule"],
)
def test_a_damaged_head_is_refused(tmp_path, fault):
    with pytest.raises(ModelError, match="head is damaged"):
        load_fight_model(write_model(tmp_path / "m.tflite", replace(HEAD, **fault)))


@pytest.mark.parametrize(
    "embedder",
    [TOY.model_copy(update={"network": "head"}), XCLIP.model_copy(update={"side": 160})],
    ids=["network", "size"],
)
def test_a_head_for_another_embedder_is_refused(tmp_path, embedder):
    with pytest.raises(ModelError, match="does not run"):
        load_fight_model(write_model(tmp_path / "m.tflite", replace(HEAD, embedder=embedder)))


def test_all_that_changes_an_embedding_changes_the_id():
    changes = [
        {},
        {"frames": 8},
        {"crop_to_box": 1.1},
        {"least_crop": 0.2},
        {"follows_box": False},
        {"output": "video"},
    ]
    assert len({make_embedder(**change).id for change in changes}) == len(changes)
