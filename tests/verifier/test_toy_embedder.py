"""Another embedder serves train, run and Learn. Only colour tells its fights from some normal clips."""

from itertools import count

import cv2
import numpy as np

from fightcam.cli.app import cli
from fightcam.detection.detector import load_fight_model
from fightcam.detection.verifier.embedder import load_live
from fightcam.detection.verifier.head import read_head
from fightcam.evidence.peak_store import PeakStore
from fightcam.frames import Frame
from fightcam.sources.live import Source
from fightcam.web.access import Access
from fightcam.web.app import create_app
from support.camera import Camera
from support.clock import timeline
from support.footage import patch_pictures
from support.page import PASSWORD, logged_in_client
from support.video import write_video
from support.waiting import wait_for

RED, BLUE = (128, 170), (170, 128)


def tinted(seed, chroma, erratic=True):
    """The colour drifts a little, and the brightness is the same for all."""
    rng = np.random.default_rng([seed, *chroma])
    for gray in patch_pictures(seed, erratic, count=30):
        u, v = (np.full_like(gray, level + rng.integers(-6, 7)) for level in chroma)
        yield cv2.cvtColor(np.dstack([gray // 2 + 64, u, v]), cv2.COLOR_YUV2BGR)


def test_train_run_and_learn(tmp_path):
    for label, chroma in (("fight", RED), ("normal", BLUE)):
        (tmp_path / label).mkdir()
        for seed in range(9):
            write_video(tmp_path / label / f"{seed}.mp4", tinted(seed, chroma), 10)
    for seed in range(18):
        write_video(tmp_path / f"normal/calm-{seed}.mp4", tinted(seed, BLUE, erratic=False), 10)
    model = tmp_path / "toy.tflite"
    cli(["train", str(tmp_path), "--network=toy", "--augment=0", "-o", str(model)], standalone_mode=False)
    embedder = read_head(load_fight_model(model)).embedder
    assert (embedder.network, embedder.width) == ("toy", 16)

    coming = []

    def frames():
        picture = next(tinted(77, BLUE))
        for index in count():
            timeline.sleep(0.015)
            picture = coming.pop() if coming else picture
            yield Frame(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), index / 10, picture.copy)

    def raises_an_alarm(chroma):
        before, watched = len(camera.events), camera.service.camera().status().frames
        coming.extend(tinted(77, chroma))
        wait_for(lambda: camera.service.camera().status().frames > watched + 120)
        return len(camera.events) > before

    sections = {"detection": {"model": model, "release_s": 1}, "camera": {"frozen_s": 3000}}
    with Camera(
        tmp_path, source=Source("toys", frames, can_wait=True), network=load_live, **sections
    ) as camera:
        wait_for(lambda: camera.service.camera().embedder)
        assert not raises_an_alarm(BLUE) and raises_an_alarm(RED)
        store, page = camera.service.store, logged_in_client(create_app(camera.service, Access(PASSWORD)))
        store.mark(store.recent()[0].id, "false_alarm")
        assert page.post("/api/learning/lesson").status_code == 200
        learnt = page.get("/api/learning").json
    assert (learnt["before"]["false_alarms"], learnt["marks_in_force"]) == (1, 1)
    (marked,) = (peak for peak in PeakStore(store, "door").peaks(embedder.id) if peak.label)
    assert marked.looks["embedding"].shape[1] == 16
