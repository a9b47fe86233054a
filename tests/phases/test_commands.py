import json
import shutil

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from fightcam.cli.app import cli
from fightcam.errors import DataError, ModelError, VideoError
from fightcam.phases.intervals import PHASES
from fightcam.phases.model import load_phase_model
from fightcam.sources.file import read_video
from fightcam.training.phases import evaluation
from fightcam.training.phases.examples import load_examples
from fightcam.training.phases.fitting import PhaseRecipe, fit
from fightcam.training.phases.report import report_json, report_lines
from support import walkers
from support.video import write_video

FIGHT = [(55, "joining"), (75, "fighting"), (125, "split up")]


def run(*args, status=0):
    result = CliRunner().invoke(cli, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def intervals(*args):
    return [json.loads(line) for line in run("phases", "--json", *args).splitlines()]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("unseen") / "=$a_{$ [b].mp4"
    return write_video(path, walkers.pictures(walkers.brawl, 7, seed=7), 10)


@pytest.fixture(scope="module")
def ground_truth(tmp_path_factory, caviar_xml):
    folder = tmp_path_factory.mktemp("caviar")
    for file, name in (("a1", "A"), ("a2", "A"), ("b", "B")):
        (folder / f"{file}.xml").write_text(caviar_xml(name, walkers.brawl, 175, FIGHT))
    (folder / "c.xml").write_text(caviar_xml("C", walkers.passing, 125))
    return folder


def test_both_people_of_an_unseen_brawl_go_through_the_phases(video, model_path, tmp_path):
    found = intervals(
        video, "--model", model_path, "--annotate", tmp_path / "a.mp4", "--plot", tmp_path / "a.png"
    )
    found = [line for line in found if line["start_s"] < 6.5]  # by then they are strolling again
    assert [(line["track"], line["phase"]) for line in found] == [
        (t, phase) for t in (1, 2) for phase in PHASES
    ]
    assert found[2] == pytest.approx({"track": 1, "phase": "fight", "start_s": 3, "end_s": 5}, abs=0.31)
    assert found[1]["end_s"] == found[2]["start_s"]

    def red(bgr):
        return np.count_nonzero((bgr[..., 2].astype(int) - bgr[..., 1]) > 100)

    reds = [red(frame.bgr()) for frame in read_video(tmp_path / "a.mp4")]
    assert (len(reds), reds[10], reds[40] > 100) == (70, 0, True)
    assert red(cv2.imread(str(tmp_path / "a.png"))) > 5000


def test_printed_phases_can_be_trained_on(video, model_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(video, video.name)
    text = run("phases", video.name, "--model", model_path, "--csv")
    assert text.splitlines()[1].startswith("./=")
    (tmp_path / "own.csv").write_text(text)
    assert run("train", "--method", "phases", "own.csv", "-o", "own.tflite").startswith("Tree: (")
    assert intervals(video, "--model", "own.tflite") == intervals(video, "--model", model_path)


def test_given_tracks_replace_the_tracker(video, ground_truth, tmp_path):
    assert {line["track"] for line in intervals(video, "--tracks", ground_truth / "b.xml")} == {4, 5}
    header = "file,track,phase,start_s,end_s,x,y,width,height"
    (tmp_path / "t.csv").write_text(f"{header}\n{video},7,normal,1,4,0.3,0.3,0.2,0.4")
    found = intervals(video, "--tracks", tmp_path / "t.csv")
    assert ({line["track"] for line in found}, found[0]["start_s"], found[-1]["end_s"]) == ({7}, 1, 4)


def test_caviar_files_train_with_the_videos_beside_them(video, ground_truth, tmp_path):
    shutil.copy(ground_truth / "b.xml", tmp_path)
    shutil.copy(video, tmp_path / "b.mp4")
    [example] = load_examples(tmp_path)
    assert (example.has_pixels, set(example.plain.phases)) == (True, {0, 1, 2, 3})
    shutil.copy(ground_truth / "c.xml", tmp_path)
    with pytest.raises(DataError, match=r"c\.xml: has no video"):
        load_examples(tmp_path)


def test_tracks_without_video_use_their_own_shipped_model(ground_truth, model_path):
    assert {line["track"] for line in intervals(ground_truth / "b.xml")} == {4, 5}
    with pytest.raises(ModelError, match="trained on video"):
        intervals(ground_truth / "b.xml", "--model", model_path)


def test_an_empty_scene_prints_nothing(tmp_path):
    empty = write_video(tmp_path / "e.mp4", walkers.pictures(lambda t: [], 1), 10)
    assert intervals(empty, "--plot", tmp_path / "e.svg", "--annotate", tmp_path / "a.mp4") == []
    assert (tmp_path / "e.svg").stat().st_size


def test_bad_arguments_lose_nothing(video, tmp_path):
    before = video.read_bytes()
    assert "overwrite FILE" in run("phases", video, "--annotate", video, status=2)
    assert "must end in" in run("phases", video, "--plot", tmp_path / "a.txt", status=2)
    assert video.read_bytes() == before
    with pytest.raises(VideoError, match="missing"):
        run("phases", tmp_path / "missing.mp4")


def test_annotations_of_one_video_are_held_out_together(ground_truth):
    report = json.loads(run("evaluate", "--method", "phases", ground_truth, "--window", "whole", "--json"))
    assert report["folds"] == 3
    counts = np.array(report["confusions"][ground_truth.name]["sequences"]["counts"])
    assert counts.sum(axis=1).tolist() == [8, 6, 6, 6]
    assert counts.trace() >= 22


def test_evaluation_never_trains_on_the_scene_that_it_scores(examples, monkeypatch):
    trained_on = []

    def spy(train, settings):
        trained_on.append({example.clip.scene for example in train})
        return fit(train, settings)

    monkeypatch.setattr(evaluation, "fit", spy)
    report = evaluation.evaluate(examples[:4], PhaseRecipe(), 2, lambda clip: evaluation.Detected([], 3.5))
    assert sorted(map(sorted, trained_on)) == [["0"], ["1"]]
    assert evaluation.recalls(report.confusions["phases"]["smoothed"])["accuracy"].rate > 0.85
    warnings = report.warnings["chosen"]
    assert (warnings.fights, len(warnings.before_blow_s), warnings.false["phases"].count) == (2, 2, 0)
    assert warnings.before_alert_s == pytest.approx([lead_s + 0.5 for lead_s in warnings.before_blow_s])
    assert json.loads(json.dumps(report_json(report)))["warnings"]["chosen"]["fights"] == 2
    assert "before the first blow: 100.0% (2/2)" in "\n".join(report_lines(report))


def test_whole_sequences_are_told_apart_by_the_papers_features(examples):
    report = evaluation.evaluate(examples[:4], PhaseRecipe("whole", paper_features=True), 2, None)
    assert evaluation.recalls(report.confusions["phases"]["sequences"])["accuracy"].rate > 0.5


def test_training_needs_more_than_normal(examples):
    with pytest.raises(DataError, match="at least one other"):
        fit([example for example in examples if not example.clip.is_fight], PhaseRecipe())


def test_each_phase_has_ten_words(model_path):
    assert len(load_phase_model(model_path).dictionary) == 40


def test_shipped_model_on_real_footage(data_dir):
    kick = intervals(data_dir / "ut-interaction/fight/1_1_2.mp4", "--no-anchor")
    assert any(line["phase"] == "fight" and line["start_s"] < 2.5 < line["end_s"] for line in kick)
    assert {line["phase"] for line in intervals(data_dir / "calm/normal/hall-monitor-01.mp4")} == {"normal"}
