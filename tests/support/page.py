"""The real service and web server, with a still picture and scores that the test dictates."""

import re
import socket
import threading
from collections import deque
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count, islice

import numpy as np
import requests

from fightcam.camera.setup import Factories
from fightcam.detection.assessment import Assessment
from fightcam.detection.detector import load_fight_model
from fightcam.errors import VideoError
from fightcam.frames import Box, Frame
from fightcam.service.supervisor import Service
from fightcam.sources.demo import demo_frames
from fightcam.sources.live import Source
from fightcam.web.server import PageServer
from support.clock import SkippingClock, timeline
from support.waiting import free_port, wait_for

PASSWORD = "correct horse ñ=1"
STAFF_PASSWORD = "the night porter"
MQTT_PASSWORD = "broker-secret"
MODEL_THRESHOLD = 0.8
SETTINGS = """\
# The front door
name: door
detection:
  threshold: 0.7  # quiet enough
  release_s: 1
  cooldown_s: 0
mqtt:
  password: {mqtt_password}
storage:
  path: store
evidence: {{enabled: true, pre_roll_s: 3, post_roll_s: 0.5, min_free_mb: 0}}
web:
  host: 127.0.0.1
  port: {port}
  password: {password}
"""


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@cache
def _pictures():
    return [frame.bgr()[::2, ::2].copy() for frame in islice(demo_frames(), 100, 107)]


class PageCamera:
    model, embedder, batch_s = load_fight_model(), None, 0.0

    def __init__(self, folder):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self.path = folder / "fightcam.yaml"
        self.path.write_text(SETTINGS.format(port=self.port, password=PASSWORD, mqtt_password=MQTT_PASSWORD))
        self.unplugged = False
        self.zone = None
        self.heat_calls = 0
        self._scores = deque()
        parts = Factories(
            lambda *_: Source("a test camera", self._frames), lambda *_: (self, MODEL_THRESHOLD)
        )
        self.service = Service(self.path, factories=parts, clock=SkippingClock())

    @contextmanager
    def running(self):
        page = PageServer(self.service)
        loop = threading.Thread(target=self.service.run, args=[[page.update]])
        loop.start()
        try:
            wait_for(lambda: listening(self.port) and self.service.camera().status().analysed_frames)
            yield self
        finally:
            self.service.stop()
            loop.join()
            page.close()

    def edit(self, old, new):
        assert old in self.path.read_text()
        self.path.write_text(self.path.read_text().replace(old, new))

    def accepts(self, password):
        with suppress(requests.ConnectionError), requests.Session() as session:
            session.trust_env = False
            return session.get(f"{self.url}metrics", auth=("any", password)).ok

    def queue(self, *scores):
        self._scores.extend(scores)

    def play(self, *scores):
        self.queue(*scores)
        wait_for(lambda: not self._scores)

    def fight(self):
        """Returns the stored event, once its clip is finished."""
        known = [event.id for event in self.service.store.recent(1)]
        self.play(*[0.1] * 30, *[0.9] * 10)
        wait_for(lambda: [event.id for event in self.service.store.recent(1)] != known)
        return wait_for(
            lambda: [one for one in self.service.store.recent(1) if one.end and one.provenance.clip_sha256]
        )[0]

    def _frames(self):
        """Ten frames to the second of camera time. They come faster while there are scores to play."""
        for index in count():
            if self.unplugged:
                raise VideoError("The test camera is unplugged.")
            timeline.sleep(0.01 if self._scores else 0.04)
            picture = _pictures()[index % len(_pictures())]
            gray = picture[..., 1].copy()
            gray[0, :4] = list(index.to_bytes(4))  # or the picture would count as frozen
            yield Frame(gray, index / 10, picture.copy)

    def push(self, frame):
        score = self._scores.popleft() if self._scores else 0.1
        return Assessment(frame.time_s, score, Box(0.35, 0.4, 0.3, 0.45), self.zone)

    def finish(self):
        return iter(())

    def wait(self, time_s):
        return None

    def restart(self):
        pass

    def reset(self):
        pass

    def heat(self):
        self.heat_calls += 1
        heat = np.zeros((12, 16), np.float32)
        heat[6:9, 6:10] = 1
        return heat


def logged_in_client(app, password=PASSWORD):
    client = app.test_client()
    client.post("/login", data={"password": password})
    page = client.get("/").text
    client.environ_base["HTTP_X_CSRF_TOKEN"] = re.search(r'"csrf-token" content="(.+?)"', page)[1]
    return client
