import shutil
from dataclasses import replace

import click
import numpy as np
import pytest

from fightcam.cli.fight_options import clips_and_recipe
from fightcam.detection.detector import Detector, load_fight_model
from fightcam.detection.trace import Trace
from fightcam.detection.verifier.embedder import make_embedder
from fightcam.detection.verifier.pool import NetworkPool
from fightcam.frames import with_lead_in
from fightcam.sources.demo import BRAWL_END_S, BRAWL_START_S, FPS, demo_frames
from fightcam.sources.file import read_video
from fightcam.training.cache import code_behind
from fightcam.training.dataset import Clip, load_clips
from fightcam.training.fight.classifiers import Svm, fit_svm_pipeline
from fightcam.training.fight.clip_features import observe_clips
from fightcam.training.fight.fitting import FittedDetector, Recipe
from fightcam.training.fight.fold_models import FoldModels
from fightcam.training.fight.mining import TrainingRows
from fightcam.training.fight.observing import observe_plain
from fightcam.training.fight.validation import cross_validate, try_model
from support.command import fightcam, json_lines
from support.footage import patch_pictures, write_clips
from support.video import write_video

RECIPE = Recipe(augmentations=0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_clips(tmp_path_factory.mktemp("clips") / "<b>site", per_label=6)


@pytest.fixture(scope="module")
def brawl(tmp_path_factory):
    pictures = (frame.gray for frame in demo_frames() if BRAWL_START_S < frame.time_s < BRAWL_END_S)
    return write_video(tmp_path_factory.mktemp("brawl") / "brawl.mp4", pictures, FPS)


@pytest.mark.parametrize(
    "options",
    [["--augment=2"], ["--classifier=adaboost", "--augment=0"], ["--features=paper", "--augment=0"]],
    ids=" ".join,
)
def test_a_trained_model_tells_unseen_clips_apart(folder, tmp_path, options):
    model = tmp_path / "m.tflite"
    fightcam("train", folder, "-o", model, *options)
    videos = [
        write_video(tmp_path / f"{erratic}.mp4", patch_pictures(77, erratic), 10) for erratic in (True, False)
    ]
    jerks, glides = json_lines(fightcam("scan", "--json", "--model", model, *videos))
    assert (len(jerks["events"]), len(glides["events"])) == (1, 0)


def test_leaving_out_the_second_stage_keeps_the_verifier(folder):
    recipes = []
    command = click.command()(clips_and_recipe(lambda _, recipe: recipes.append(recipe)))
    command([str(folder), "--no-second-stage"], standalone_mode=False)
    assert (recipes[0].second_stage, recipes[0].embedder) == (False, make_embedder())


def test_cached_features_are_keyed_by_the_kernels_and_the_sampler_too():
    behind = code_behind(observe_plain.__module__)
    assert {f"fightcam.{name}" for name in ("motion._native", "motion.sampler", "motion.bands")} <= set(
        behind
    )
    assert "fightcam.training.fight.heads" not in behind


def test_one_label_alone_is_refused(folder, tmp_path):
    excluded = [f"--exclude-scene=fight/{index}.mp4" for index in range(6)]
    assert "--adapt" in fightcam("train", folder, "-o", tmp_path / "m.tflite", *excluded, status=1).stderr
    assert not list(tmp_path.iterdir())


def test_evaluate_counts_and_reports(folder, tmp_path):
    (result,) = json_lines(
        fightcam("evaluate", folder, "--augment=0", "--folds=3", "--json", "--report", tmp_path)
    )
    figures = result["<b>site"]
    assert figures["auc"] == 1
    assert figures["caught"] == {"count": 6, "total": 6}
    assert figures["incidents"] == {"count": 6, "total": 6}
    assert figures["false_alarms"]["seconds"] == pytest.approx(6 * 2.3)  # the lead-in is not counted
    page = (tmp_path / "index.html").read_text()
    assert "&lt;b&gt;site" in page and "<b>" not in page
    assert page.count("data:image/jpeg") == 12
    assert (tmp_path / "roc.png").read_bytes()[1:4] == (tmp_path / "recall.png").read_bytes()[1:4] == b"PNG"


@pytest.mark.parametrize(
    "options", [[], ["--features=paper-axis-ratio", "--deblur", "--classifier=adaboost"]]
)
def test_the_paper_protocol_counts_every_clip_five_times(folder, tmp_path, options):
    arguments = "--paper-protocol", "--folds=3", "--json", "--report", tmp_path, *options
    figures = json_lines(fightcam("evaluate", folder, *arguments))[0]["<b>site"]
    assert figures["accuracy"]["count"] > 50 and figures["accuracy"]["total"] == 60
    assert (tmp_path / "roc.png").exists()


def test_a_folds_model_and_threshold_owe_nothing_to_its_own_clips(folder):
    observed_clips = observe_clips(load_clips(folder), RECIPE.features, 0)
    first = [result for result in cross_validate(FoldModels(observed_clips, RECIPE, 3)) if result.fold == 0]
    held = [r for r in observed_clips if r.clip in {result.clip for result in first}]
    swapped = {a.clip: replace(b, clip=a.clip) for a, b in zip(held, held[::-1], strict=True)}
    second = cross_validate(FoldModels([swapped.get(r.clip, r) for r in observed_clips], RECIPE, 3))
    assert (second[0].model.content, second[0].cut) == (first[0].model.content, first[0].cut)
    assert second[0].trace.peak != first[0].trace.peak


def test_the_exported_svm_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    rows = rng.normal(3, 2, (900, 14)).astype(np.float32)
    pipeline = fit_svm_pipeline(
        TrainingRows(rows[:600], rows[:600, :2].std(axis=1) > 1, np.full(600, 1 / 600)), rng
    )
    model = FittedDetector(
        {"name": "paper", "count": 14}, Svm.from_pipeline(pipeline), rows[:2], None
    ).model()
    np.testing.assert_allclose(model.predict(rows)[:, 0], pipeline.decision_function(rows), atol=2e-3)


def test_a_cached_recording_replays_what_the_detector_says(brawl):
    model = load_fight_model()
    (result,) = try_model(observe_clips([Clip(brawl, True, "", "")], model.card.features, 0), model)
    replayed = result.trace
    detector = Detector(model, client=NetworkPool(make_embedder()).client())
    live = Trace.of(a for a in detector.assess(with_lead_in(read_video(brawl))) if a.time_s >= 0)
    assert np.isfinite(live.looks_s).any()
    np.testing.assert_array_equal(replayed.times_s, live.times_s)
    np.testing.assert_allclose(replayed.scores, live.scores, atol=1e-3)


def test_without_the_verifier_adapting_points_to_calibrate(folder, tmp_path):
    (tmp_path / "f.yaml").write_text("detection: {verifier: 'off'}")
    arguments = "train", folder, "--adapt", "--config", tmp_path / "f.yaml", "-o", tmp_path / "m.tflite"
    assert "fightcam calibrate" in fightcam(*arguments, status=1).stderr


def test_adapting_teaches_a_fight_that_is_rejected_and_evaluate_counts_the_same(data_dir, tmp_path):
    (clips := tmp_path / "site").joinpath("fight").mkdir(parents=True)
    for number in (6, 7):
        shutil.copy(data_dir / f"surveillance/fight/fi{number:03}.mp4", clips / "fight")
    said = fightcam("train", clips, "--adapt", "-o", tmp_path / "m.tflite").stdout
    assert "Your fights caught, of 2: 1 before, 2 after." in said
    for model, caught in (("shipped", 1), (tmp_path / "m.tflite", 2)):
        (result,) = json_lines(fightcam("evaluate", clips, "--model", model, "--json", "--report", tmp_path))
        assert result["site"]["caught"] == {"count": caught, "total": 2}


def test_evaluate_tries_a_model_and_leaves_the_folds_models_alone(folder, tmp_path):
    model = tmp_path / "fold-2.tflite"
    fightcam("train", folder, "-o", model, "--augment=0")
    before = model.read_bytes()
    (result,) = json_lines(fightcam("evaluate", folder, "--model", model, "--json", "--report", tmp_path))
    assert result["<b>site"]["caught"] == {"count": 6, "total": 6}
    assert model.read_bytes() == before
    assert "scored by fold-2.tflite" in (tmp_path / "index.html").read_text()
    assert "trains nothing" in fightcam("evaluate", folder, "--model", model, "--folds=3", status=2).stderr


def test_adapt_takes_normal_clips_alone(folder, tmp_path):
    excluded = [f"--exclude-scene=fight/{index}.mp4" for index in range(6)]
    fightcam("train", folder, "--adapt", "-o", tmp_path / "m.tflite", *excluded)
    assert load_fight_model(tmp_path / "m.tflite").card.details["adapted_clips"] == 6
