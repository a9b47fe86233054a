"""Resident memory of `fightcam run`, with the real detector, Mosquitto and the tests' fake GPIO board.

First the simulated scene plays in real time at 640x480, once for each level; a level adds to those before.
Then hours of it play as fast as the detector takes them, at 320x240 with a brawl every five minutes. At that
speed the recorder and the early warning drop frames, and their queues stay full. The exit status is 1 if
private memory passes 250 MB, or if the last quarter of the long run needs 5 MB more than the second.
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
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from fightcam.frames import Frame

if TYPE_CHECKING:
    from scripts.demo import Camera


LEVELS = ("alerts", "recording", "page", "viewer", "early-warning", "verifier")
LIMIT_MB = 250
GROWTH_MB = 5
CYCLE_S = 300


def be_the_camera(folder: Path) -> None:
    """The process that is measured. It imports little more than the product does."""
    from functools import partial

    from fightcam.camera.setup import Factories
    from fightcam.cli.app import main as fightcam
    from fightcam.cli.commands import run
    from fightcam.sources.file import read_video
    from fightcam.sources.live import Source
    from support.gpio import FakeBoard

    def cycles() -> Generator[Frame, None, None]:
        for index in range(sys.maxsize):
            for frame in read_video(cycle):
                yield Frame(frame.gray, index * CYCLE_S + frame.time_s, frame.to_bgr)

    FakeBoard(folder / "dev").install()
    if (cycle := folder.parent / "cycle.mp4").exists():
        source = Source("the simulated scene", cycles, simulated=True, can_wait=True)
        run.Service = partial(run.Service, factories=Factories(source=lambda *_: source))  # type: ignore[misc, assignment]
    sys.argv[1:] = ["run", "--config", str(folder / "fightcam.yaml")]
    fightcam()


def write_scene(folder: Path, seconds: float) -> Path:
    """A file, so that the camera decodes H.264 as it would from a network camera."""
    from fightcam.sources import demo
    from support.video import write_video

    once = write_video(folder / "once.mp4", (frame.bgr() for frame in demo.demo_frames()), demo.FPS)
    passes, path = int(seconds / demo.DURATION_S) + 3, folder / "scene.mp4"
    subprocess.run(
        [*f"ffmpeg -v error -stream_loop {passes} -i".split(), once, "-c", "copy", path], check=True
    )
    return path


def write_cycle(folder: Path, fps: int) -> Path:
    import cv2

    from fightcam.sources import demo
    from support.video import write_video

    scene = [
        cv2.resize(frame.bgr(), (320, 240), interpolation=cv2.INTER_AREA)
        for index, frame in enumerate(demo.demo_frames())
        if index % (demo.FPS // fps) == 0
    ]
    walk = scene[: int(demo.BRAWL_START_S - 2) * fps]
    pictures = (scene + (walk + walk[-2:0:-1]) * CYCLE_S)[: CYCLE_S * fps]
    return write_video(folder / "cycle.mp4", pictures, fps, options={"preset": "ultrafast", "crf": "26"})


def megabytes(camera: "Camera", field: str) -> float:
    match = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{camera.process.pid}/status").read_text())
    if match is None:
        sys.exit("error: the camera has stopped")
    return int(match[1]) * 1024 / 1e6


@contextmanager
def measured(video: Path, level: str, private_mb: list[float]) -> Iterator["Camera"]:
    """Prints the level's row on leaving."""
    from scripts.bench.viewers import watching
    from scripts.demo import HOST, Camera
    from support.broker import Broker
    from support.waiting import free_port, wait_for

    folder, on = video.parent / level, LEVELS[: LEVELS.index(level) + 1]
    port, password = free_port(), secrets.token_hex(6)
    with Broker(folder) as broker:
        settings = {
            "camera": {"source": str(video)},
            "detection": {
                "verifier": "auto" if "verifier" in on else "off",
                "threshold": 0.3 if "verifier" in on else 0.7,  # every drawn brawl must be recorded
            },
            "privacy": {"masks": [[[0, 0], [0.2, 0], [0.2, 0.2]]]},
            "phases": {"enabled": "early-warning" in on},
            "mqtt": broker.settings | {"send_snapshots": True},
            "gpio": {"pin": 17},
            "storage": {"path": "."},
            "evidence": {"enabled": "recording" in on, "max_size_mb": 20, "min_free_mb": 50},
            "web": {"host": HOST, "port": port, "password": password if "page" in on else None},
        }
        (folder / "fightcam.yaml").write_text(json.dumps(settings))
        command = [sys.executable, "-m", __spec__.name, "--as-camera", str(folder)]
        with (folder / "events").open("w") as events:
            process = subprocess.Popen(command, stdout=events, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
        camera, done = Camera(process, port, password), threading.Event()
        viewer = threading.Thread(target=watching, args=(camera, done))
        try:
            wait_for(camera.metrics if "page" in on else (folder / "status.txt").exists, 300)
            if "viewer" in on:
                viewer.start()
            yield camera
            sizes_mb = [megabytes(camera, field) for field in ("VmHWM", "RssAnon", "RssFile")]
        finally:
            done.set()
            if viewer.is_alive():
                viewer.join()
            process.terminate()
            process.wait()
    alerts = (folder / "events").read_text().count("fight_start")
    print(
        "{:15} peak {:.0f} MB; at the end {:.0f} private, {:.0f} of libraries;".format(level, *sizes_mb),
        end="",
    )
    print(f" {alerts} alerts", flush=True)
    private_mb.append(sizes_mb[1])
    if not alerts:
        sys.exit("error: with no alert, the outputs were not measured")


def play_fast(camera: "Camera", frames: float) -> list[float]:
    """The mean resident memory in each quarter."""
    quarters: list[list[float]] = [[], [], [], []]
    while (done := camera.metrics().get("fightcam_frames_total", 0) / frames) < 1:
        quarters[int(4 * done)].append(resident_mb := megabytes(camera, "VmRSS"))
        print(f"\r{done:.1%}, {resident_mb:.0f} MB ", end="", file=sys.stderr)
        time.sleep(1)
    print(file=sys.stderr)
    return [mean(quarter) for quarter in quarters]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seconds", type=float, default=60, help="for each level; 0 skips them (default: 60)"
    )
    parser.add_argument("--hours", type=float, default=24, help="of the long run; 0 skips it (default: 24)")
    parser.add_argument(
        "--fps", type=int, choices=(5, 10, 20), default=10, help="of the long run (default: 10)"
    )
    parser.add_argument("--level", choices=LEVELS[2:5], default="early-warning", help="of the long run")
    parser.add_argument("--as-camera", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_camera:
        be_the_camera(options.as_camera)
    private_mb: list[float] = []
    growth_mb = 0.0
    if options.seconds:
        print(f"{options.seconds:g} s in real time at 640x480")
        with TemporaryDirectory() as folder:
            video = write_scene(Path(folder), options.seconds)
            for level in LEVELS:
                with measured(video, level, private_mb):
                    time.sleep(options.seconds)
    if options.hours:
        print(f"{options.hours:g} h played fast at 320x240, {options.fps} frames a second")
        with (
            TemporaryDirectory() as folder,
            measured(write_cycle(Path(folder), options.fps), options.level, private_mb) as camera,
        ):
            means_mb = play_fast(camera, options.hours * 3600 * options.fps)
        print("mean by quarter:", *(f"{value:.1f}" for value in means_mb), "MB")
        growth_mb = means_mb[3] - means_mb[1]
    return int(max(private_mb, default=0) > LIMIT_MB or growth_mb > GROWTH_MB)


if __name__ == "__main__":
    sys.exit(main())
