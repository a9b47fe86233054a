"""Resident memory of `fightcam run` with everything on: the real detector, early warning, MQTT with
snapshots, GPIO (the tests' fake), recording, and the page with one viewer.

First the simulated scene plays in real time at 640x480. Then hours of it play as fast as the detector takes
them, at 320x240 and 10 frames a second, with a brawl every five minutes. At that speed the recorder and the
early warning drop frames, and their queues stay full. The exit status is 1 if the peak passes 150 MB, or if
the last quarter of the long run needs 5 MB more than the second.
"""

import argparse
import json
import os
import re
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from fightcam.frames import Frame

if TYPE_CHECKING:
    from demo import Camera

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

LIMIT_MB = 150
GROWTH_MB = 5
FPS = 10
CYCLE_S = 300


def play_fast(folder: Path) -> Generator[Frame, None, None]:
    from fightcam.sources.file import read_video

    index = count()
    while True:
        for frame in read_video(folder / "cycle.mp4"):
            yield Frame(frame.gray, next(index) / FPS, frame.to_bgr)


def be_the_camera(folder: Path, pace: str) -> None:
    """The process that is measured. It imports no more than the product does, but for the fake board."""
    from fightcam.cli.app import main as fightcam
    from fightcam.cli.commands import run
    from fightcam.service.setup import Parts
    from fightcam.sources.live import Source
    from support.gpio import FakeBoard

    FakeBoard(folder / "dev").install()
    if pace == "fast":
        source = Source("the simulated scene", partial(play_fast, folder), simulated=True, can_wait=True)
        run.Service = partial(run.Service, parts=Parts(source=lambda _: source))  # type: ignore[misc, assignment]
    sys.argv[1:] = ["run", "--config", str(folder / "fightcam.yaml")]
    fightcam()


def write_cycle(path: Path) -> None:
    import cv2

    from fightcam.sources import demo
    from support.video import write_video

    every = demo.FPS // FPS
    scene = [
        cv2.resize(frame.bgr(), (320, 240), interpolation=cv2.INTER_AREA)
        for index, frame in enumerate(demo.demo_frames())
        if index % every == 0
    ]
    walk = scene[: int(demo.BRAWL_START_S - 2) * FPS]
    strolls = (walk + walk[-2:0:-1]) * CYCLE_S
    write_video(path, (scene + strolls)[: CYCLE_S * FPS], FPS, options={"preset": "ultrafast", "crf": "26"})


def megabytes(camera: "Camera", field: str) -> float:
    match = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{camera.process.pid}/status").read_text())
    if match is None:
        sys.exit("error: the camera has stopped")
    return int(match[1]) * 1024 / 1e6


@contextmanager
def everything_on(pace: str) -> Iterator["Camera"]:
    from bench_viewers import watching
    from demo import HOST, Camera

    from support.broker import Broker
    from support.waiting import free_port, wait_for

    with TemporaryDirectory() as name, Broker(Path(name, "broker")) as broker:
        folder, port, password = Path(name), free_port(), secrets.token_hex(6)
        settings = {
            "camera": {"source": "demo"},
            "privacy": {"masks": [[[0, 0], [0.2, 0], [0.2, 0.2]]]},
            "phases": {"enabled": True},
            "mqtt": broker.settings | {"send_snapshots": True},
            "gpio": {"pin": 17},
            "storage": {"path": "."},
            "evidence": {"enabled": True, "max_size_mb": 20, "min_free_mb": 50},
            "web": {"host": HOST, "port": port, "password": password},
        }
        (folder / "fightcam.yaml").write_text(json.dumps(settings))
        if pace == "fast":
            write_cycle(folder / "cycle.mp4")
        command = [sys.executable, __file__, "--as-camera", name, pace]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        with (folder / "events").open("w") as events:
            process = subprocess.Popen(command, stdout=events, env=environment)
        camera, done = Camera(process, port, password), threading.Event()
        viewer = threading.Thread(target=watching, args=(camera, done))
        try:
            wait_for(camera.metrics, 300)
            viewer.start()
            yield camera
        finally:
            done.set()
            if viewer.is_alive():
                viewer.join()
            process.terminate()
            process.wait()
        alerts = (folder / "events").read_text().count("fight_start")
        print(f"{alerts} alerts, {len(list(folder.glob('media/*.mp4')))} clips kept\n", flush=True)
        if not alerts:
            sys.exit("error: with no alert, the outputs were not measured")


def real_time(seconds: float) -> float:
    with everything_on("real") as camera:
        time.sleep(seconds)
        peak_mb = megabytes(camera, "VmHWM")
        print(f"{seconds:g} s in real time at 640x480: peak {peak_mb:.0f} MB")
    return peak_mb


def played_fast(hours: float) -> tuple[float, float]:
    quarters: list[list[float]] = [[], [], [], []]
    with everything_on("fast") as camera:
        while (done := camera.metrics().get("fightcam_frames_total", 0) / (FPS * 3600 * hours)) < 1:
            quarters[int(4 * done)].append(megabytes(camera, "VmRSS"))
            print(f"\r{done * hours:.1f} h, {megabytes(camera, 'VmRSS'):.0f} MB ", end="", file=sys.stderr)
            time.sleep(1)
        peak_mb, means = megabytes(camera, "VmHWM"), [mean(quarter) for quarter in quarters]
        print(file=sys.stderr)
        by_quarter = ", ".join(f"{value:.1f}" for value in means)
        print(f"{hours:g} h played fast at 320x240: peak {peak_mb:.0f} MB; mean by quarter {by_quarter} MB")
    return peak_mb, means[3] - means[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120, help="in real time; 0 skips it (default: 120)")
    parser.add_argument("--hours", type=float, default=24, help="played fast; 0 skips it (default: 24)")
    parser.add_argument("--as-camera", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_camera:
        be_the_camera(Path(options.as_camera[0]), options.as_camera[1])
    live_mb = real_time(options.seconds) if options.seconds else 0
    fast_mb, growth_mb = played_fast(options.hours) if options.hours else (0, 0)
    return int(max(live_mb, fast_mb) > LIMIT_MB or growth_mb > GROWTH_MB)


if __name__ == "__main__":
    sys.exit(main())
