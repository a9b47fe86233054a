"""The shipped model on real video. It was trained on these clips: this finds faults and measures nothing."""

import subprocess
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

from fightcam.detection.detector import Detector, load_fight_model
from fightcam.detection.episodes import EpisodeRules, find_episodes
from fightcam.detection.verifier.embedder import make_embedder
from fightcam.detection.verifier.pool import NetworkPool
from fightcam.detection.zones import WatchedArea
from fightcam.frames import Frame, with_lead_in
from fightcam.sources.file import read_video
from fightcam.training.nuisances import rain
from support.command import fightcam, json_lines

PLAIN = "fps=20,scale=320:240,format=gray,tpad=start_duration=0.5:start_mode=clone"
BANDS = "geq='p(X,Y)*(0.9-0.1*sin(2*PI*(3*Y/H+4*T)))'"


@pytest.fixture(scope="module")
def fights(data_dir):
    return [
        data_dir / f"surveillance/fight/fi{n:03}.mp4" for n in (6, 9, 11, 16, 19, 22, 23, 24, 44, 66, 67, 68)
    ]


def counts(*arguments):
    return [len(line["events"]) for line in json_lines(fightcam("scan", "--json", *arguments))]


def test_plain_fights_raise_one_event_each_and_lively_footage_none(data_dir, fights):
    found = counts(*fights)
    assert max(found) == 1 and sum(found) >= 10
    assert set(counts(*data_dir.glob("lively/normal/ucf101-ba*"))) == {0}


def test_a_busy_street_gets_few_looks_and_a_fight_after_it_is_caught(data_dir, fights):
    model, street = load_fight_model(), list(islice(read_video(data_dir / "calm/normal/vtest-01.mp4"), 200))
    brawl = [replace(one, time_s=one.time_s + street[-1].time_s + 0.1) for one in read_video(fights[-1])]
    seen = list(Detector(model, client=NetworkPool(make_embedder()).client()).assess(street + brawl))
    looks = {one.look.to_s for one in seen if one.look and one.look.to_s < brawl[0].time_s}
    assert 3 < len(looks) <= 1.2 * brawl[0].time_s
    (episode,) = find_episodes(seen, EpisodeRules(model.threshold))
    assert episode.start_s >= brawl[0].time_s


def test_the_result_is_the_same_however_many_files_are_scanned_at_once(fights):
    one, three = (json_lines(fightcam("scan", "--json", "--jobs", jobs, *fights[:3])) for jobs in (1, 3))
    assert one == three and {line["verifier"] for line in one} == {"full"}


def test_fights_are_found_in_gray_under_rolling_lamp_bands(fights, tmp_path):
    for video in fights:
        command = ["ffmpeg", "-v", "error", "-i", video, "-vf", f"{PLAIN},{BANDS}", "-pix_fmt", "yuv420p"]
        subprocess.run([*command, tmp_path / video.name], check=True)
    assert sum(counts(tmp_path)) >= 10


def test_fights_in_a_small_zone_of_a_4k_picture_are_found_and_boxed_there(fights):
    model, zone = load_fight_model(), [(0.6, 0.1), (0.8, 0.1), (0.8, 0.3), (0.6, 0.3)]
    detector, found = Detector(model, {"gate": zone}, client=NetworkPool(make_embedder()).client()), []

    def far(frame):
        picture = np.full((2160, 3840), 128, np.uint8)
        picture[297:567, 2448:2928] = cv2.resize(frame.gray, (480, 270), interpolation=cv2.INTER_AREA)
        return Frame(picture, frame.time_s)

    for video in fights:
        assessments = detector.assess(map(far, with_lead_in(read_video(video))))
        found += find_episodes(assessments, EpisodeRules(model.threshold))
    assert len(found) >= 8
    assert all(one.zone == "gate" and WatchedArea({"gate": zone}).watches(one.box) for one in found)
    rows, columns = np.nonzero(heat := detector.heat()) / np.array(heat.shape)[:, None]
    assert 0.1 < np.median(rows) < 0.3 and 0.6 < np.median(columns) < 0.8


def test_fights_are_found_in_heavy_rain(fights):
    model, rng = load_fight_model(), np.random.default_rng(0)
    detector, rules = (
        Detector(model, client=NetworkPool(make_embedder()).client()),
        EpisodeRules(model.threshold),
    )
    wet = (with_lead_in(rain(read_video(video), rng, 1)) for video in fights)
    assert sum(len(find_episodes(detector.assess(frames), rules)) for frames in wet) >= 10
