"""A still stream is decoded only at its key frames, and waking loses no frame."""

from fractions import Fraction
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest

from fightcam.detection.zones import WatchedArea
from fightcam.frames import Frame
from fightcam.sources.decoding import to_frame
from fightcam.sources.sleep import Sleeper
from fightcam.sources.stillness import Stillness
from fightcam.sources.taps import BatchWindow, SleepControl
from support.room import EVERYWHERE, picture

FPS, KEY_EVERY = 10, 10


def encode(pictures, codec="libx264", key_every=KEY_EVERY, more=""):
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt = 320, 240, "yuv420p"
    encoder.time_base, encoder.framerate, encoder.thread_count = Fraction(1, FPS), FPS, 1
    settings = f"keyint={key_every}:min-keyint={key_every}:scenecut=0:bframes=0:qp=16{more}"
    quiet = ":log-level=none:pools=none:frame-threads=1" * (codec == "libx265")
    encoder.options = {"preset": "ultrafast", f"{codec[3:]}-params": settings + quiet}
    packets = []
    for index, gray in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(gray, "gray").reformat(format="yuv420p")
        frame.pts = index
        packets += encoder.encode(frame)
    return packets + encoder.encode(None)


def play(packets, codec="h264", wanted=lambda _: False):
    """Each frame that is given, with the index of the packet that had arrived by then."""
    decoder, control, stillness = av.CodecContext.create(codec, "r"), SleepControl(), Stillness(EVERYWHERE, 0)
    decoder.thread_count = 1
    sleeper, given = Sleeper(decoder, decoder.decode, control, BatchWindow()), []
    for index, packet in enumerate(packets):
        control.is_unchanged = None if wanted(index) else stillness.is_unchanged
        if sleeper.keeps_packets:
            frames = sleeper.keep(packet, index / FPS, 0.0, True)
        else:
            pictures = decoder.decode(packet)
            frames = [to_frame(one, one.pts / FPS, decoder) for one in pictures]
            sleeper.watch(packet, pictures, frames, True)
        given += [(frame, index) for frame in frames + sleeper.catch_up(1)]
    return given


def numbers(given):
    return [round(frame.time_s * FPS) for frame, _ in given]


def test_a_still_scene_gives_only_its_key_frames():
    given = play(encode(map(picture, range(81))))
    assert numbers(given) == [*range(41), 50, 60, 70, 80]
    assert [frame.skipped for frame, _ in given] == [0] * 41 + [9] * 4


@pytest.mark.parametrize(("encoder", "decoder"), [("libx264", "h264"), ("libx265", "hevc")])
@pytest.mark.parametrize("seed", range(3))
def test_every_frame_of_a_walk_is_given_in_order_as_it_would_be_awake(encoder, decoder, seed):
    start = int(np.random.default_rng(seed).integers(52, 72))
    scene = (picture(index, 4 * (index - start) if index >= start else None) for index in range(100))
    packets = encode(scene, encoder)
    asleep, awake = play(packets, decoder), play(packets, decoder, wanted=lambda _: True)
    seen = numbers(asleep)
    assert 45 not in seen and seen[seen.index(start) - 1 :] == list(range(start - 1, 100))
    assert all(
        later - first == 1 + frame.skipped
        for (first, later), (frame, _) in zip(pairwise(seen), asleep[1:], strict=True)
    )
    for number, (frame, arrived) in zip(seen, asleep, strict=True):
        assert np.array_equal(frame.gray, awake[number][0].gray) and arrived - number < KEY_EVERY
    assert asleep[-1][0].age_s == 0


def test_packets_that_swell_wake_it_before_the_next_key_frame():
    given = play(encode(picture(index, noise=60 if 63 <= index < 65 else 2) for index in range(80)))
    assert 55 not in numbers(given)
    assert given[numbers(given).index(63)][1] == 63


def test_a_viewer_wakes_it_and_it_sleeps_again():
    seen = numbers(play(encode(map(picture, range(141))), wanted=lambda index: index == 65))
    assert seen[40:] == [40, 50, *range(60, 111), 120, 130, 140]


def test_a_key_frame_that_does_not_come_wakes_it_in_time():
    packets = encode(map(picture, range(60))) + encode(map(picture, range(60, 110)), key_every=600)
    given = play(packets)
    assert given[41][0].skipped and max(index - round(one.time_s * FPS) for one, index in given[:60]) <= 21


@pytest.mark.parametrize(
    "stream",
    [{"key_every": 30}, {"more": ":bframes=2"}, {"more": ":intra-refresh=1"}, {"key_every": 1}],
    ids=["key frames far apart", "B-frames", "intra refresh", "only key frames"],
)
def test_streams_that_could_not_wake_whole_and_in_time_stay_awake(stream):
    seen = numbers(play(encode(map(picture, range(130)), **stream)))
    assert seen == list(range(len(seen))) and len(seen) > 125


def is_unchanged(paint, watched_area=EVERYWHERE, rotation=0, size=(320, 240)):
    before, after = (cv2.resize(picture(index), size) for index in (0, 1))
    after[paint] = 10
    return Stillness(watched_area, rotation).is_unchanged(Frame(before, 0), Frame(after, 1))


def test_a_clock_and_an_ignored_area_are_no_change_but_a_small_person_is():
    person, left = np.s_[100:130, 40:50], [(0, 0), (0.3, 0), (0.3, 1), (0, 1)]
    assert is_unchanged(np.s_[8:20, 100:220])
    assert not is_unchanged(person)
    assert is_unchanged(person, WatchedArea({}, [left]))
    assert not is_unchanged(np.s_[100:110, 40:70], WatchedArea({}, [left]), rotation=90)


def test_a_far_person_in_a_small_zone_is_a_change():
    person, zone = np.s_[500:540, 950:965], [(0.45, 0.42), (0.55, 0.42), (0.55, 0.55), (0.45, 0.55)]
    assert is_unchanged(person, size=(1920, 1080))
    assert not is_unchanged(person, WatchedArea({"gate": zone}, ()), size=(1920, 1080))
