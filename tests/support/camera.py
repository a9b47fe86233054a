"""The real service on a scripted scene.

The score is painted into the picture's corner and read back by `PaintedDetector`, so a script passes
through any source: a file, RTSP or the Pi camera.
"""

import json
import threading
from collections import defaultdict

import cv2
import numpy as np

from fightcam.camera.setup import Factories
from fightcam.detection.assessment import Assessment
from fightcam.detection.detector import load_fight_model
from fightcam.files import write_atomically
from fightcam.frames import Box, Frame
from fightcam.service.supervisor import Service
from fightcam.sources.live import Source, open_source
from support.clock import SkippingClock, timeline
from support.waiting import wait_for

CALM, FIGHT = 0.1, 0.9
QUICK = {"min_duration_s": 0.05, "release_s": 0.1, "cooldown_s": 0}
_PATCH = 16


class Scene:
    """A chequered room with sensor noise. Set `score` at any moment."""

    def __init__(self, score=CALM, seed=0):
        self.score, self.step_s = score, 0.02
        self._random = np.random.default_rng(seed)

    def draw(self, width=160, height=120):
        rows, columns = np.ogrid[:height, :width]
        gray = (90 + 60 * ((rows * 6 // height + columns * 8 // width) % 2)).astype(np.uint8)
        gray += self._random.integers(0, 24, gray.shape, np.uint8)
        gray[:_PATCH, :_PATCH] = round(255 * self.score)
        return cv2.cvtColor(gray, cv2.COLOR_GRAY2BGR)

    def frame(self, time_s):
        picture = self.draw()
        return Frame(picture[..., 0], time_s, picture.copy)

    def frames(self):
        while True:
            timeline.sleep(self.step_s)
            yield self.frame(timeline.monotonic())


def footage(*stretches, fps=10):
    """A source of (seconds, score) stretches that plays as fast as it is taken, and ends."""

    def frames():
        scores = [score for seconds, score in stretches for _ in range(round(seconds * fps))]
        scene = Scene()
        for index, scene.score in enumerate(scores):
            yield scene.frame(index / fps)

    return Source("footage", frames, finite=True, can_wait=True)


class PaintedDetector:
    model, embedder, batch_s = load_fight_model(), None, 0.0

    def __init__(self):
        self.resets = 0
        self.zone = None
        self.times_s = []
        self.may_go_on = threading.Event()
        self.may_go_on.set()

    def push(self, frame):
        timeline.wait(self.may_go_on)
        if frame.skipped:
            return Assessment(frame.time_s, 0.0)
        self.times_s.append(frame.time_s)
        score = float(frame.gray[2 : _PATCH - 2, 2 : _PATCH - 2].mean()) / 255
        return Assessment(frame.time_s, score, Box(0.2, 0.3, 0.3, 0.5), self.zone)

    def finish(self):
        return iter(())

    def wait(self, time_s):
        return None

    def reset(self):
        self.resets += 1

    restart = reset

    def heat(self):
        return np.linspace(0, 1, 48, dtype=np.float32).reshape(6, 8)


def write_config(folder, **sections):
    """JSON is YAML. Storage is inside `folder`, and episodes are quick."""
    folder.mkdir(parents=True, exist_ok=True)
    config = {"name": "door", **sections}
    config["storage"] = {"path": "store"} | sections.get("storage", {})
    config["detection"] = QUICK | sections.get("detection", {})
    write_atomically(folder / "fightcam.yaml", json.dumps(config, indent=1, default=str).encode())
    return folder / "fightcam.yaml"


class Camera:
    """Runs the service on a thread. Without `source` or a camera.source it watches `scene`.

    With a `network` it runs the real detector.
    """

    def __init__(
        self, folder, *, scene=None, source=None, clock=None, keep_file=False, network=None, **sections
    ):
        self.folder, self.sections = folder, sections
        self.scene = scene or Scene()
        self.detector = PaintedDetector()
        self.events = []
        self.error = None
        if not keep_file:
            write_config(folder, **sections)
        if "source" not in sections.get("camera", {}):
            source = source or Source("the scene", self.scene.frames)
        parts = Factories(lambda *place: source or open_source(*place), lambda *_: (self.detector, 0.5))
        if network:
            parts = Factories(parts.source, network=network)
        self.service = Service(
            folder / "fightcam.yaml",
            on_event=self.events.append,
            factories=parts,
            clock=clock or SkippingClock(),
        )
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.service.stop()
        self.join()

    def _run(self):
        try:
            self.service.run()
        except Exception as error:
            self.error = error

    def join(self):
        wait_for(lambda: not self._thread.is_alive())

    @property
    def problems(self):
        return self.service.camera().health.problems

    @property
    def kinds(self):
        return [event.event_type for event in self.events]

    def edit(self, **sections):
        """As the owner would: the service has to notice."""
        self.sections |= sections
        old = self.service.config
        write_config(self.folder, **self.sections)
        wait_for(lambda: self.service.config is not old)

    def watch(self, frames=10):
        """Returns once this many more frames have been analysed."""
        wanted = len(self.detector.times_s) + frames
        wait_for(lambda: len(self.detector.times_s) > wanted)

    def pass_time(self, seconds):
        """At eight frames a second, which is quicker."""
        usual_s, self.scene.step_s = self.scene.step_s, 0.125
        timeline.sleep(seconds)
        self.scene.step_s = usual_s

    def start_fight(self):
        return self._until("fight_start", FIGHT)

    def end_fight(self):
        return self._until("fight_end", CALM)

    def fight(self):
        """Returns the start."""
        start = self.start_fight()
        self.end_fight()
        return start

    def _until(self, kind, score):
        seen, self.scene.score = len(self.events), score
        return wait_for(lambda: next((e for e in self.events[seen:] if e.event_type == kind), None))


class Site(Camera):
    """Several cameras. Each watches the scene of its name, through a detector of its own."""

    def __init__(self, folder, cameras, **sections):
        self.scenes, self.sources = defaultdict(Scene), {}
        self.folder, self.sections = folder, sections | {"cameras": self.entries(cameras)}
        self.events, self.error = [], None
        write_config(folder, **self.sections)
        factories = Factories(self._source, lambda *_: (PaintedDetector(), 0.5))
        self.service = Service(
            folder / "fightcam.yaml", on_event=self.events.append, factories=factories, clock=SkippingClock()
        )
        self._thread = threading.Thread(target=self._run, daemon=True)

    @staticmethod
    def entries(cameras):
        return {name: {"camera": {"source": f"rtsp://{name}"}} | own for name, own in cameras.items()}

    def __getitem__(self, name):
        return self.service.camera(name)

    def start_fight(self, name):
        return self._until_at(name, "fight_start", FIGHT)

    def end_fight(self, name):
        return self._until_at(name, "fight_end", CALM)

    def fight(self, name):
        start = self.start_fight(name)
        self.end_fight(name)
        return start

    def _source(self, camera, _storage):
        name = camera.source.removeprefix("rtsp://")
        return Source(name, lambda: self.sources.get(name, self.scenes[name].frames)())

    def _until_at(self, name, kind, score):
        seen, self.scenes[name].score = len(self.events), score
        return wait_for(
            lambda: next((e for e in self.events[seen:] if (e.camera, e.event_type) == (name, kind)), None)
        )
