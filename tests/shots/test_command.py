import csv
import json
import shutil
import subprocess

import av
import numpy as np
import pytest
from click.testing import CliRunner

from fightcam.cli.app import cli
from fightcam.detection.model import shipped_model_path
from fightcam.errors import VideoError
from fightcam.shots.edit_list import edit_list
from fightcam.shots.ranking import Span
from fightcam.training.export import save_model
from fightcam.training.shots.train import train_model
from support.command import fightcam, json_lines
from support.film import SHAPE, boxed, shot
from support.video import write_video

AWKWARD_NAME = "<b>né, 50%; [red]x=1.mp4"
needs_mpv = pytest.mark.skipif(not shutil.which("mpv"), reason="mpv is not installed")


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Letterboxed: 2 s calm, 2 s violent, 1 s black, one frame, 2 s calm."""
    pictures = (
        shot(20, 50)
        + shot(21, 50, True)
        + [np.zeros((*SHAPE, 3), np.uint8)] * 25
        + shot(22, 1)
        + shot(23, 50)
    )
    return write_video(tmp_path_factory.mktemp("film") / AWKWARD_NAME, boxed(pictures, 20))


@pytest.fixture(scope="module")
def shots(samples, tmp_path_factory):
    model = tmp_path_factory.mktemp("model") / "drawn.tflite"
    save_model(train_model(samples, ["motion"]), model)
    return lambda *arguments: CliRunner().invoke(cli, ["shots", "--model", str(model), *map(str, arguments)])


def parsed(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def played(edl):
    """The gray pictures that mpv shows."""
    output = edl.with_suffix(".nut")
    command = ["mpv", "--no-config", "--really-quiet", edl, f"--o={output}", "--ovc=rawvideo"]
    subprocess.run(command, check=True, timeout=120)
    with av.open(output) as container:
        return [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]


def test_json_is_ranked_and_covers_the_film(shots, film):
    rows = parsed(shots(film, "--json"))
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    assert sorted((row["start_s"], row["end_s"], row["violent"]) for row in rows) == [
        (0, 2, False),
        (2, 4, True),
        (4, 5, False),
        (5, 5.04, False),
        (5.04, 7.04, False),
    ]
    assert (rows[-1]["shot"], rows[-1]["score"]) == (3, 0)


def test_csv_and_table(shots, film):
    rows = list(csv.DictReader(shots(film, "--csv", "--in-order").stdout.splitlines()))
    assert [row["shot"] for row in rows] == list("12345")
    assert [rows[1][key] for key in ("rank", "violent", "violent_spans")] == ["1", "true", "2.0-4.0"]
    _, _, line = shots(film, "--top", 1).stdout.splitlines()
    assert line.split()[:4] + line.split()[5:] == ["1", "2", "0:00:02.00", "0:00:04.00", "yes"]


def test_a_lower_threshold_finds_more_but_never_black(shots, film):
    rows = parsed(shots(film, "--json", "--in-order", "--threshold", 0.0001))
    assert [row["violent"] for row in rows] == [True, True, False, True, True]


def test_a_file_without_cuts_is_one_shot(shots, tmp_path):
    video = write_video(tmp_path / "take.mp4", shot(30, 400, violent=range(105, 200)))
    (row,) = parsed(shots(video, "--json"))
    assert (row["start_s"], row["end_s"]) == (0, 16)
    np.testing.assert_allclose(row["violent_spans"], [[4, 8]], atol=0.8)


def test_the_contact_sheet_in_a_browser(browser, shots, film, tmp_path):
    shots(film, "--html", tmp_path / "sheet.html")
    with browser.new_page() as page:
        page.goto((tmp_path / "sheet.html").as_uri())
        assert page.inner_text("h1") == AWKWARD_NAME
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5
        page.click("svg", position={"x": page.locator("svg").bounding_box()["width"] * 3 / 7, "y": 90})
        assert "0:00:02.00 to 0:00:04.00" in page.inner_text("figure.violent:target")


@needs_mpv
def test_mpv_plays_the_two_edit_lists(shots, film, tmp_path):
    shots(film, "--skip-list", tmp_path / "skip.edl", "--jump-list", tmp_path / "jump.edl")
    with av.open(f"file:{film}") as container:
        original = [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]
    np.testing.assert_array_equal(played(tmp_path / "jump.edl"), original[50:100])
    np.testing.assert_array_equal(played(tmp_path / "skip.edl"), original[:50] + original[100:])


@needs_mpv
@pytest.mark.parametrize("suffix", [".mkv", ".ts"])
def test_an_edit_list_allows_for_a_late_first_timestamp(tmp_path, suffix):
    pictures = [np.full(SHAPE, 20 + 2 * index, np.uint8) for index in range(100)]
    video = write_video(
        tmp_path / f"late{suffix}", pictures, times_s=5 + np.arange(100) / 25, options={"g": "10", "qp": "0"}
    )
    edl = tmp_path / "part.edl"
    edl.write_bytes(edit_list(video, [Span(2, 3)], edl))
    assert [round((picture.mean() - 20) / 2) for picture in played(edl)] == pytest.approx(
        range(50, 75), abs=1
    )


def test_a_cut_off_file_gets_its_results_and_an_error(shots, tmp_path):
    video = write_video(tmp_path / "torn.mkv", shot(20, 50) + shot(21, 200, True))
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    result = shots(video, "--json", "--in-order")
    assert [row["violent"] for row in parsed(result)] == [False, True]
    assert isinstance(result.exception, VideoError)
    assert "cut off" in str(result.exception)


def test_a_file_that_is_no_video_is_named(shots, tmp_path):
    (tmp_path / "notes.mp4").write_text("hello")
    result = shots(tmp_path / "notes.mp4", "--html", tmp_path / "sheet.html")
    assert "notes.mp4" in str(result.exception)
    assert not (tmp_path / "sheet.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--html other.mp4", "must end in .html"),
        ("--html absent/sheet.html", "no folder"),
        ("--skip-list a.edl --jump-list a.edl", "already named"),
        ("--threshold nan", "above 0"),
        ("--json --csv", "not both"),
    ],
)
def test_mistakes_are_refused_before_any_work(shots, film, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = shots(film, *arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_shipped_model_is_small_and_scores_a_film(film):
    assert shipped_model_path("shots").stat().st_size < 10e6
    rows = parsed(CliRunner().invoke(cli, ["shots", str(film), "--json", "--in-order"]))
    first, _, black, one_frame, _ = rows
    assert first["score"] > black["score"] == 0
    assert not one_frame["violent"]


def test_the_shipped_model_still_knows_its_training_clips(data_dir):
    """Fails if the descriptors drift away from those that it was trained on."""
    right = []
    for label in ("fight", "normal"):
        for clip in sorted((data_dir / "violent-flows" / label).glob("*.mp4"))[:5]:
            rows = parsed(CliRunner().invoke(cli, ["shots", str(clip), "--json"]))
            right.append(rows[0]["violent"] == (label == "fight"))
    assert sum(right) >= 8


def test_a_folder_is_ranked_as_one_and_a_bad_file_stops_nothing(shots, film, tmp_path):
    (tmp_path / "films").mkdir()
    shutil.copy(film, tmp_path / "films")
    write_video(tmp_path / "films/calm.mp4", shot(30, 50))
    (tmp_path / "films/0 bad.mp4").write_text("not a video")
    result = shots(tmp_path / "films", "--json", "--html", tmp_path / "sheet.html")
    rows = parsed(result)
    assert "0 bad.mp4" in str(result.exception) and [row["rank"] for row in rows] == [1, 2, 3, 4, 5, 6]
    assert (
        rows[0]["file"].endswith(AWKWARD_NAME) and sum(row["file"].endswith("calm.mp4") for row in rows) == 1
    )
    assert (tmp_path / "sheet.html").read_text().count("<h1>") == 2


def test_the_shipped_model_ranks_without_the_video_network_and_says_so(film, no_network):
    result = fightcam("shots", film, "--json")
    assert len(json_lines(result)) == 5 and "Without the video network" in result.stderr
