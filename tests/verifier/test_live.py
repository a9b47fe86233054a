"""The running camera with the real motion stage, and a network that does as the test says."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from fightcam.errors import NetworkError, VideoError
from fightcam.evidence.peak_store import PeakStore
from fightcam.frames import Frame
from fightcam.service import verifier
from fightcam.sources.live import Source
from support.camera import Camera
from support.clock import timeline
from support.gpio import FakeBoard
from support.verifier import HEAD, TOY, FakeNetwork, brawl_pictures, write_model
from support.waiting import wait_for


class Street:
    """Ten frames to a second of its own, played five times as fast. Without the brawl, nothing moves."""

    def __init__(self, brawling=True, simulated=False):
        self.brawling, self.connected = brawling, True
        self.source = Source("the street", self._frames, simulated=simulated, can_wait=True)

    def _frames(self):
        for index in count():
            timeline.sleep(0.02)
            if not self.connected:
                raise VideoError("It is gone.")
            yield Frame(brawl_pictures()[index % len(brawl_pictures()) if self.brawling else 0], index / 10)


@pytest.fixture
def start(tmp_path):
    def start(street, load, **detection):
        detection |= {"model": write_model(tmp_path / "model.tflite"), "release_s": 3}
        sections = {"gpio": {"pin": 17, "mode": "hold"}, "camera": {"frozen_s": 600}}
        return Camera(tmp_path, source=street.source, network=load, detection=detection, **sections)

    return start


@pytest.fixture(autouse=True)
def board(tmp_path, monkeypatch):
    return FakeBoard(tmp_path / "dev").install(monkeypatch.setattr)


def watch(camera, frames):
    wanted = camera.service.camera().status().frames + frames
    wait_for(lambda: camera.service.camera().status().frames > wanted)


def test_the_network_decides_and_one_fight_is_one_event(start, board):
    network, street = FakeNetwork(-2), Street()
    with start(street, network.load) as camera:
        wait_for(lambda: network.looks > 5)
        assert camera.kinds == [] and camera.service.camera().status().verifier == "full"
        network.margin = 2
        wait_for(lambda: network.looks > 15)
        street.brawling = False
        wait_for(lambda: len(camera.events) == 2)
        assert network.looks <= camera.service.camera().status().frames / 10 + 3
    assert [(event.event_type, event.reason) for event in camera.events] == [
        ("fight_start", None),
        ("fight_end", "over"),
    ]
    assert board.levels() == [0, 1, 0]


def test_a_look_that_hangs_stalls_nothing_and_the_relay_releases(start, board, monkeypatch):
    monkeypatch.setattr(verifier, "HANG_S", 0.5)
    network, street = FakeNetwork(2), Street()
    with start(street, network.load) as camera:
        wait_for(lambda: camera.events)
        network.may_answer.clear()
        watch(camera, 12)
        street.brawling = False
        wait_for(lambda: board.levels() == [0, 1, 0])
        assert "does not respond" in wait_for(lambda: camera.problems.get("verifier"))

        street.brawling = True  # the motion stage decides
        wait_for(lambda: camera.kinds == ["fight_start", "fight_end", "fight_start"])
        monkeypatch.setattr(verifier, "FIRST_RETRY_S", 0.05)
        network.may_answer.set()
        wait_for(lambda: "verifier" not in camera.problems)


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_camera_that_is_knocked_out_in_a_fight_still_raises_it(start, board, comes_back):
    network, street = FakeNetwork(2), Street()
    network.may_answer.clear()
    with start(street, network.load) as camera:
        wait_for(
            lambda: (
                camera.service.camera().setup.client.waiting and camera.service.camera().setup.client.current
            )
        )
        street.connected = street.brawling = False
        wait_for(lambda: "camera" in camera.problems)
        if comes_back:
            street.connected = True
            watch(camera, 5)
        network.may_answer.set()
        wait_for(lambda: board.levels() == [0, 1, 0])
    assert camera.kinds == ["fight_start", "fight_end"]
    assert camera.events[1].reason == ("over" if comes_back else "camera_fault")


def test_a_look_that_is_under_way_as_the_camera_fails_does_not_raise_its_fight_again(start):
    network, street = FakeNetwork(2), Street()
    with start(street, network.load) as camera:
        client = camera.service.camera().setup.client
        wait_for(lambda: camera.events)
        network.may_answer.clear()
        wait_for(lambda: client.waiting and client.current)
        street.connected = False
        wait_for(lambda: len(camera.events) == 2)
        network.may_answer.set()
        wait_for(lambda: not client.busy)
        street.connected, street.brawling = True, False
        watch(camera, 30)
    assert camera.kinds == ["fight_start", "fight_end"]


def test_a_slow_verifier_gives_a_late_alert_and_says_so_until_it_is_quick_again(start, monkeypatch):
    monkeypatch.setattr(verifier, "HANG_S", 2.0)
    monkeypatch.setattr(verifier, "FIRST_RETRY_S", 0.5)
    network, street = FakeNetwork(2), Street()
    network.look_s = 2.5
    with start(street, network.load) as camera:
        wait_for(lambda: camera.service.camera().setup.client.current)
        street.brawling = False  # so that motion has nothing to raise when it takes over
        wait_for(lambda: camera.events and "alerts come late" in camera.problems.get("verifier", ""))
        assert camera.service.camera().status().look_s >= 2.5
        network.look_s = 0
        wait_for(lambda: not camera.problems and len(camera.events) == 2)


def test_a_slow_look_at_the_end_of_a_file_is_waited_for(start, monkeypatch):
    monkeypatch.setattr(verifier, "HANG_S", 0.5)
    network, street = FakeNetwork(2), Street()
    network.look_s = 1.5
    frames = [Frame(picture, index / 10) for index, picture in enumerate(brawl_pictures()[:14])]
    street.source = Source("a file", lambda: (frame for frame in frames), finite=True, can_wait=True)
    with start(street, network.load) as camera:
        camera.join()
    assert camera.kinds == ["fight_start", "fight_end"]


def test_a_change_of_model_in_a_fight_mixes_no_embeddings(start, tmp_path):
    network, other = FakeNetwork(2), TOY.model_copy(update={"side": 32})
    with start(Street(), network.load) as camera:
        wait_for(lambda: camera.events)
        write_model(tmp_path / "model.tflite", replace(HEAD, embedder=other, bias=HEAD.bias - 1))
        wait_for(lambda: camera.service.camera().embedder == other)
        network.margin, looks = 3, network.looks
        wait_for(lambda: network.looks > looks + 3)
    store = PeakStore(camera.service.store, "door")
    before, after = (
        {*np.concatenate([one.looks for one in store.peaks(e.id)])["embedding"][:, 0]} for e in (TOY, other)
    )
    assert before == {2} and 3 in after and len(store.peaks(other.id)) == 1
    assert camera.kinds == ["fight_start", "fight_end"]


def test_without_the_weights_motion_decides_until_they_are_there(start, monkeypatch, tmp_path):
    network, fetched = FakeNetwork(-2), tmp_path / "fetched"
    monkeypatch.setattr(verifier, "FIRST_RETRY_S", 0.05)
    monkeypatch.setattr(verifier, "_LAST_RETRY_S", 0.05)
    monkeypatch.setattr(verifier, "FETCH", ["false"])

    def load(embedder):
        if not fetched.exists():
            raise NetworkError("It is missing.")
        return network.load(embedder)

    with start(Street(), load) as camera:
        wait_for(lambda: camera.events)
        assert camera.problems["verifier"].startswith("It is missing. The motion stage decides alone")
        monkeypatch.setattr(verifier, "FETCH", ["sh", "-c", 'touch "$0"', fetched])
        wait_for(lambda: "verifier" not in camera.problems and camera.kinds[-1] == "fight_end")


def test_a_network_that_fails_is_reported_and_loaded_again(start, monkeypatch):
    monkeypatch.setattr(verifier, "FIRST_RETRY_S", 1.0)
    network = FakeNetwork("no margin")
    with start(Street(), network.load) as camera:
        assert "failed with TypeError" in wait_for(lambda: camera.problems.get("verifier"))
        network.margin = 2
        wait_for(lambda: len(network.loaded) > 1 and "verifier" not in camera.problems)


def test_the_key_applies_live(start):
    network = FakeNetwork(-2)
    with start(Street(), network.load, verifier="light") as camera:
        wait_for(lambda: network.looks)
        camera.edit(detection=camera.sections["detection"] | {"verifier": "off"})
        wait_for(lambda: camera.events)
        assert (network.loaded, camera.service.camera().status().verifier, camera.problems) == (
            [TOY],
            "off",
            {},
        )


def test_the_simulated_scene_runs_without_it_and_says_so(start, tmp_path):
    network = FakeNetwork(-2)
    with start(Street(simulated=True), network.load) as camera:
        wait_for(lambda: camera.events and (tmp_path / "status.txt").exists())
    assert network.loaded == []
    assert "Verifier: off; the simulated scene" in (tmp_path / "status.txt").read_text()


def test_what_was_seen_while_disarmed_raises_nothing_later(start):
    network, street = FakeNetwork(2), Street(brawling=False)
    network.may_answer.clear()
    with start(street, network.load) as camera:
        camera.service.camera().set_armed(False)
        street.brawling = True
        watch(camera, 30)
        street.brawling = False
        watch(camera, 30)
        camera.service.camera().set_armed(True)
        network.may_answer.set()
        wait_for(lambda: network.looks)
        watch(camera, 20)
    assert camera.kinds == []
