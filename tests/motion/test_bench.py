import json

import numpy as np
from click.testing import CliRunner

from fightcam.bench.paper_numpy import NumpyPaperStep
from fightcam.bench.timing import round_means, time_rows
from fightcam.cli.commands.bench import command
from fightcam.errors import VideoError
from fightcam.frames import Frame
from fightcam.motion import paper, paper_reference
from fightcam.motion.native import BACKENDS
from support.textures import moved, restless, texture
from support.video import write_video


def test_the_numpy_row_does_the_whole_of_the_same_work():
    before = texture(paper.SHAPE)
    after = moved(before, 2.5, 1, 3)
    step = NumpyPaperStep()
    assert step.push(before) is None
    np.testing.assert_allclose(step.push(after), paper_reference.measures(before, after), rtol=1e-3)


def test_skipped_frames_do_not_lower_the_mean():
    clip = [Frame(np.zeros((1, 1), np.uint8), time_s) for time_s in range(5)]
    times = time_rows({"odd": lambda: lambda frame: frame.time_s % 2 or None}, [clip], 3)["odd"]
    assert np.isnan(times).tolist() == [[False, True, False, True]] * 3
    np.testing.assert_allclose(round_means(times), times[:, ::2].mean(axis=1))


def test_reports_name_the_back_end_and_every_row(tmp_path):
    arguments = [str(write_video(tmp_path / "a.mp4", restless((96, 128), 8), 10)), "--rounds", "1"]
    report = json.loads(CliRunner().invoke(command, [*arguments, "--json"]).stdout)
    assert report["backend"] == BACKENDS[0]
    assert set(report["us_per_frame"]) == {"paper_native", "paper_numpy", "detector", "opencv_mog2"}
    assert all(value > 0 for value in report["us_per_frame"].values())
    assert report["look_s"]["full"] > 0
    text = CliRunner().invoke(command, arguments).stdout
    assert all(name in text for name in (BACKENDS[0], *report["us_per_frame"]))


def test_a_video_with_one_usable_frame_is_refused(tmp_path):
    video = write_video(tmp_path / "short.mp4", restless((96, 128), 8)[:2], 30)
    error = CliRunner().invoke(command, [str(video)]).exception
    assert isinstance(error, VideoError)
    assert "short.mp4: too short" in str(error)
