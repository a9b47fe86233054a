import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from fightcam.cli.app import cli
from fightcam.errors import DataError, ModelError
from fightcam.shots import descriptors
from fightcam.shots.descriptors import MEMBERS
from fightcam.shots.scorer import ShotScorer, load_scorer
from fightcam.shots.segments import segments
from fightcam.training.dataset import Clip
from fightcam.training.shots.development import DevFolds, development
from fightcam.training.shots.evaluate import (
    METHODS,
    ClipScore,
    cheapest_threshold,
    held_out_scores,
    summarise,
)
from fightcam.training.shots.fusion import Fusion, fit_fusion, with_false_alarm_limit
from fightcam.training.shots.members import fit_members
from fightcam.training.shots.neighbours import fit_neighbours
from fightcam.training.shots.samples import balancing_weights
from fightcam.training.shots.train import train_model
from support.film import as_frames, shot


def segment(seed, violent):
    return next(segments(as_frames(shot(seed, 30, violent))))


def even_development(count):
    return DevFolds(
        np.arange(count) % 2 == 1, np.ones(count), np.arange(count) // 2 % 4, np.full(count, "set")
    )


def test_the_train_command_writes_a_model_that_tells_new_shots_apart(labelled_folder, tmp_path):
    output = tmp_path / "model.tflite"
    result = CliRunner().invoke(cli, ["train", "--method", "shots", str(labelled_folder), "-o", str(output)])
    assert [line.split()[0] for line in result.stdout.splitlines()] == list(MEMBERS)
    scorer = load_scorer(output)
    assert scorer.score(segment(100, False)) < scorer.model.threshold < scorer.score(segment(101, True))


@pytest.mark.parametrize("member", MEMBERS)
def test_the_exported_graph_scores_as_the_fitted_member_does(samples, member):
    fitted = fit_members(samples, [member])
    fusion = fit_fusion([member], fitted.dev_margins, fitted.dev)
    new = segment(100, True)
    margins = fitted.margins([replace(samples[0], measurements=descriptors.measure(new, [member]))])
    score = ShotScorer(train_model(samples, [member])).score(new)
    # As margins, since a useless member has so little gain that its scores are all near one half.
    margin = (np.log(score / (1 - score)) - fusion.bias) / fusion.gains[member]
    assert margin == pytest.approx(margins[member][0], abs=0.01)


def test_members_without_weight_are_not_computed(samples, monkeypatch):
    no_colour = [
        replace(s, measurements={**s.measurements, "colour": np.eye(64, dtype="f4")[i // 2]})
        for i, s in enumerate(samples)
    ]
    scorer = ShotScorer(train_model(no_colour, ["colour", "motion"]))
    for name in ("colour_histogram", "gabor_energies", "harris_sift", "dense_sift"):
        monkeypatch.delattr(descriptors, name)
    assert scorer.members == ["motion"]
    assert scorer.score(segment(101, True)) > 0.5


def test_a_model_for_other_features_is_refused(samples, monkeypatch):
    model = train_model(samples, ["motion"])
    monkeypatch.setattr(descriptors, "MOTION_DEFINITION", {"version": 0})
    with pytest.raises(ModelError, match="other features"):
        ShotScorer(model)


def test_a_model_with_swapped_labels_is_refused(samples):
    model = train_model(samples, ["motion"])
    model.card.labels.reverse()
    with pytest.raises(ModelError, match="labels"):
        ShotScorer(model)


def test_fusion_drops_noise_and_never_inverts_a_member():
    dev, random = even_development(2000), np.random.default_rng(0)
    signals = {"strong": 2, "weak": 1, "noise": 0, "inverted": -2}
    margins = {name: gain * dev.violent + random.normal(size=2000) for name, gain in signals.items()}
    margins["weak"] = 100 * margins["weak"] + 7
    fusion = fit_fusion(list(signals), margins, dev)
    assert fusion.shares == pytest.approx({"strong": 0.72, "weak": 0.28}, abs=0.05)


def test_development_margins_do_not_see_their_own_fold():
    twins = np.random.default_rng(0).uniform(size=(50, 40)).astype(np.float32).repeat(8, axis=0)
    scene = np.arange(400) // 8
    dev = DevFolds(scene % 2 == 1, np.ones(400), scene // 2 % 5, np.full(400, "set"))
    neighbours, held_out = fit_neighbours(twins, dev)
    assert dev.auc(neighbours.margins(twins)) > 0.99
    assert dev.auc(held_out) < 0.75


def test_a_held_out_verdict_owes_nothing_to_the_rest_of_the_test_fold(samples):
    train, (kept, *others) = samples[:8], samples[8:]
    flipped = [replace(s, clip=replace(s.clip, is_fight=not s.clip.is_fight)) for s in others[1:]]
    first, second = (
        held_out_scores([*train, *test], [({s.clip for s in train}, {s.clip for s in test})], "")
        for test in ([kept, *others], [kept, *flipped])
    )
    for method in METHODS:
        assert first[method][0].score == pytest.approx(second[method][0].score, abs=1e-4)
        assert first[method][0].cost_threshold == second[method][0].cost_threshold


def test_development_holds_out_sets_if_it_can_and_otherwise_scenes(samples):
    assert development(samples).folds.tolist() == [0] * 6 + [1] * 6
    assert len(set(development(samples[:6]).folds)) == 5
    with pytest.raises(DataError, match="fight clips from at least two scenes"):
        development(samples[:3])


def test_labels_and_sets_count_alike(samples):
    uneven = samples[:9]
    totals = {}
    for sample, weight in zip(uneven, balancing_weights(uneven), strict=True):
        key = sample.clip.set, sample.clip.is_fight
        totals[key] = totals.get(key, 0) + weight
    assert list(totals.values()) == pytest.approx([9 / 4] * 4)


def test_figures_on_a_worked_example():
    pairs = [(True, 0.9), (False, 0.8), (True, 0.7), (True, 0.3), (False, 0.2), (False, 0.1), (False, 0.1)]
    threshold = cheapest_threshold({Clip(Path(str(i)), v, "", ""): s for i, (v, s) in enumerate(pairs)})
    result = summarise("set", "scenes", "method", [ClipScore(*pair, threshold) for pair in pairs])
    assert result.average_precision == pytest.approx((1 + 2 / 3 + 3 / 4) / 3)
    assert result.f_measure == pytest.approx(2 / 3)
    assert result.cost == pytest.approx(10 / 3 + 1 / 4)
    assert (threshold, result.tuned_cost) == (0.3, 1 / 4)


def test_the_evaluate_command_reports_every_method_for_every_set(labelled_folder):
    arguments = ["evaluate", "--method", "shots", str(labelled_folder)]
    lines = CliRunner().invoke(cli, [*arguments, "--split", "sets", "--json"]).stdout.splitlines()
    results = {(result["set"], result["method"]): result for result in map(json.loads, lines)}
    assert list(results) == [(name, method) for name in ("north", "south") for method in METHODS]
    assert results["south", "motion"]["accuracy"] == {"count": 6, "total": 6}
    table = CliRunner().invoke(cli, [*arguments, "--set", "north", "--folds", "3"]).stdout
    assert "north, trained on its other scenes" in table
    assert "100.0% (6/6)" in table


def test_footage_without_fights_sets_the_threshold(samples):
    calm = [
        replace(samples[0], clip=Clip(Path(str(index)), False, "calm", str(index))) for index in range(200)
    ]
    margins = {"motion": np.random.default_rng(0).normal(size=200)}
    fusion = Fusion({"motion": 1.0}, 0.0, {"motion": 1.0})
    assert (with_false_alarm_limit(fusion, margins, calm).scores(margins) >= 0.5).sum() == 6
    assert with_false_alarm_limit(fusion, {"motion": margins["motion"][:12]}, samples) == fusion
