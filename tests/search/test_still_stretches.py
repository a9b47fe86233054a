"""`scan` skips the still stretches of a recording, and finds and shows the same."""

import numpy as np
import pytest

from fightcam.search.scanner import Scanner
from fightcam.search.settings import ScanSettings
from fightcam.sources.demo import FPS
from fightcam.sources.file import read_video
from support import command
from support.video import write_video

STILL_S = 14


@pytest.fixture(scope="module")
def recording(brawl, tmp_path_factory):
    pictures = [frame.gray[::2, ::2].copy() for frame in read_video(brawl)][2 * FPS :]
    held = [[one] * STILL_S * FPS for one in (pictures[0], pictures[-1])]
    path, options = tmp_path_factory.mktemp("still") / "yard.mp4", {"preset": "veryfast", "g": str(2 * FPS)}
    return write_video(path, held[0] + pictures + held[1], FPS, options=options)


def test_the_fight_and_the_length_are_those_of_every_frame(recording):
    settings = ScanSettings.load(None, None, None, "off")
    assert sum(frame.skipped for frame in settings.frames(recording, settings.stillness().is_unchanged)) > 300
    scanner = Scanner(settings)
    skipping, whole = scanner.scan(recording).result, scanner.scan(recording, lambda *_: None).result
    (fight,), (expected,) = skipping.events, whole.events
    assert (fight.alert_s, fight.end_s) == pytest.approx((expected.alert_s, expected.end_s), abs=0.11)
    assert skipping.duration_s == whole.duration_s and skipping.warning is None


def test_the_reports_cut_has_every_frame_of_the_stillness_before_the_fight(recording, tmp_path):
    command.fightcam("scan", recording, "--verifier=off", "--report", tmp_path)
    (cut,) = (tmp_path / "media").glob("*.mp4")
    assert np.diff([frame.time_s for frame in read_video(cut)]) == pytest.approx(1 / FPS, abs=1e-3)
