"""A running camera and its page, with the real motion stage and a network that does as the test says."""

from contextlib import contextmanager
from itertools import count

from fightcam.frames import Frame
from fightcam.sources.live import Source
from fightcam.web.server import PageServer
from support.camera import Camera
from support.clock import timeline
from support.page import PASSWORD, listening
from support.verifier import FakeNetwork, brawl_pictures, write_model
from support.waiting import free_port, wait_for


class Bar:
    """Ten frames to a second of its own, played fast."""

    def __init__(self, folder, **sections):
        self.network, self._left, self.port = FakeNetwork(0), 0, free_port()
        self.folder, self.sections = (
            folder,
            sections
            | {
                "detection": {"model": write_model(folder / "model.tflite"), "release_s": 1}
                | sections.get("detection", {}),
                "camera": {"frozen_s": 3000},
                "web": {"host": "127.0.0.1", "port": self.port, "password": PASSWORD},
                "evidence": {"enabled": True, "post_roll_s": 0, "min_free_mb": 0},
            },
        )

    @contextmanager
    def running(self):
        source = Source("the bar", self._frames, can_wait=True)
        with Camera(self.folder, source=source, network=self.network.load, **self.sections) as self.camera:
            self.store, page = self.camera.service.store, PageServer(self.camera.service)
            page.update()
            try:
                wait_for(lambda: listening(self.port) and self.camera.service.camera().embedder)
                yield self
            finally:
                page.close()

    def commotion(self, margin):
        """Whether it raises an alarm."""
        self.network.margin, self._left, before = margin, 40, len(self.camera.events)
        frames = self.camera.service.camera().status().frames + 140
        wait_for(lambda: self.camera.service.camera().status().frames > frames)
        return len(self.camera.events) > before

    def _frames(self):
        pictures = brawl_pictures()
        for index in count():
            timeline.sleep(0.015)
            self._left = max(self._left - 1, 0)
            yield Frame(pictures[self._left], index / 10)
