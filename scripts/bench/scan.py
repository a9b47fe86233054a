"""Times `scan` beside decoding alone on 720p H.264, and shows how time and memory grow with the work.

The video is encoded here, from real clips if there are any and otherwise from the simulated scene.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import click
import cv2
import numpy as np

from fightcam.frames import Frame
from fightcam.search.scanner import Scanner
from fightcam.search.settings import ScanSettings
from fightcam.sources.demo import demo_frames
from fightcam.sources.file import read_video
from fightcam.training.dataset import load_clips

FPS = 30
FRAMES = 12 * FPS
MEGABITS = 4
"""A usual setting of a 720p security camera."""


class Run(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def encode(path: Path, frames: Iterable[Frame]) -> Path:
    """Sensor noise is added after scaling up, so that the encoder has as much to code as a camera's."""
    noise = np.random.default_rng(0).integers(0, 6, (720 + FRAMES, 1280, 1), np.uint8).repeat(3, axis=2)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "x264-params": "bframes=0"})
        stream.width, stream.height, stream.bit_rate = 1280, 720, MEGABITS * 10**6
        for index, frame in enumerate(islice(frames, FRAMES)):
            top = index * 97 % FRAMES
            picture = cv2.add(cv2.resize(frame.bgr(), (1280, 720)), noise[top : top + 720])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(picture, np.uint8), "bgr24")))
        container.mux(stream.encode())
    return path


def looped(source: Path, path: Path, times: int) -> Path:
    with av.open(str(source)) as reader, av.open(str(path), "w") as writer:
        video = reader.streams.video[0]
        stream = writer.add_stream_from_template(video)
        for turn in range(times):
            reader.seek(0)
            for packet in reader.demux(video):
                if packet.pts is not None:
                    packet.pts = packet.dts = packet.pts + turn * (video.duration or 0)
                    packet.stream = stream
                    writer.mux(packet)
    return path


def decode(path: Path) -> None:
    with av.open(str(path)) as container:
        deque(container.decode(video=0), maxlen=0)


def cpu_s(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def compare_with_decoding(name: str, path: Path, rounds: int) -> None:
    searchers = [Scanner(ScanSettings.load(None, None, None, verifier)) for verifier in ("off", "auto")]
    works: list[Callable[[], object]] = [
        partial(decode, path),
        *(partial(one.scan, path) for one in searchers),
    ]
    decoding, scanning, verifying = np.array([[cpu_s(work) for work in works] for _ in range(rounds)]).T
    ratios = scanning / decoding
    print(
        f"  {name:<16}decoding {np.median(decoding) / FRAMES * 1000:.2f} ms a frame; scan / decoding "
        f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f}); "
        f"with the verifier {np.median(verifying / decoding):.2f}"
    )


def run_scan(path: Path, *options: str) -> Run:
    started = time.monotonic()
    process = subprocess.Popen(
        [sys.executable, "-m", "fightcam", "scan", path, *options], stdout=subprocess.DEVNULL
    )
    peak_kb = 0
    # Linux's ru_maxrss would start from this process's own size, so the child's mark is read while it runs.
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peak_kb = int(line.split()[1])
        time.sleep(0.02)
    _, status, usage = ended
    if status:
        raise click.ClickException(f"fightcam scan {path} failed")
    return Run(time.monotonic() - started, usage.ru_utime + usage.ru_stime, peak_kb / 1024)


def show_growth(video: Path, folder: Path) -> None:
    cores = len(os.sched_getaffinity(0))
    folder.mkdir()
    work = {"one file": video, "ten times as long": looped(video, folder / "long.mp4", 10)}
    work[f"{5 * cores} files"] = files = folder / "files"
    files.mkdir()
    for index in range(5 * cores):
        (files / f"{index}.mp4").hardlink_to(video)
    print(f"\nThe whole command on {video.stem}, start-up included, with {cores} cores")
    for name, path in work.items():
        run, alone = run_scan(path), run_scan(path, "--jobs=1")
        gain = alone.wall_s / run.wall_s
        print(f"  {name:<20}{run.cpu_s:6.1f} s CPU, {run.peak_mb:.0f} MB, {gain:.2f} times as fast as on one")


def footage(data: Path) -> dict[str, Iterable[Frame]]:
    if not (data / "clips.csv").is_file():
        return {"SIMULATED": demo_frames()}
    clips = load_clips(data)
    calm = [clip.path for clip in clips if clip.set == "calm"][::9]
    fights = [clip.path for clip in clips if clip.set == "surveillance" and clip.is_fight][::8]
    return {
        name: (frame for path in paths for frame in islice(read_video(path), length))
        for name, paths, length in (("calm", calm, FRAMES // 8), ("fights", fights, FRAMES // 6))
    }


@click.command(help=__doc__)
@click.option("--data", type=click.Path(path_type=Path), default="data", show_default=True)
@click.option("--rounds", type=click.IntRange(1), default=5, show_default=True)
def main(data: Path, rounds: int) -> None:
    cv2.setNumThreads(1)
    print(f"1280x720 H.264 at {FPS} frames and {MEGABITS} Mbit a second: CPU time, median (range)")
    with tempfile.TemporaryDirectory() as folder:
        for name, frames in footage(data).items():
            video = encode(Path(folder, f"{name}.mp4"), frames)
            compare_with_decoding(name, video, rounds)
        for video in sorted(Path(folder).glob("*.mp4")):
            show_growth(video, video.with_suffix(""))


if __name__ == "__main__":
    main()
