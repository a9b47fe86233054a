"""What the page costs the camera: lost frames and CPU time with nobody, five viewers, or a stalled one.

The real `fightcam run` plays a recording of the simulated scene at the Pi camera's default size and rate,
with evidence on. A frame is lost if it is dropped, or if playback falls behind by one. (The detector also
skips pictures that repeat the last.) The exit status is 1 if any is lost. Run it on an idle computer.
"""

import argparse
import http.client
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import av

from fightcam.detection.assessment import ANALYSIS_HZ
from fightcam.sources.demo import DURATION_S, FPS, demo_frames
from fightcam.video.writer import VideoWriter
from scripts.demo import HOST, Camera, running_camera

Viewer = Callable[[Camera, threading.Event], int]
"""Runs until the event is set, and returns how many pictures it received."""


def record_scene(folder: Path, passes: int) -> Path:
    once, repeated = folder / "once.mp4", folder / "scene.mp4"
    with VideoWriter(once) as writer:
        for frame in islice(demo_frames(), 0, None, round(FPS / ANALYSIS_HZ)):
            writer.write(frame.bgr(), frame.time_s)
    with av.open(once) as source, av.open(repeated, "w") as target:
        original = source.streams.video[0]
        stream = target.add_stream_from_template(original)
        for index in range(passes):
            source.seek(0)
            for packet in source.demux(original):
                if packet.pts is not None and packet.time_base is not None:
                    packet.pts = packet.dts = packet.pts + round(index * DURATION_S / packet.time_base)
                    packet.stream = stream
                    target.mux(packet)
    return repeated


def log_in(camera: Camera) -> str:
    with closing(http.client.HTTPConnection(HOST, camera.port, timeout=10)) as page:
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        page.request("POST", "/login", f"password={camera.password}", form)
        return page.getresponse().headers["Set-Cookie"].split(";")[0]


def watching(camera: Camera, done: threading.Event) -> int:
    """Asks as the Live view does: for pictures as often as it is told to, and the state twice a second."""
    cookie, pictures, shown = {"Cookie": log_in(camera)}, 0, ""
    picture_at = state_at = time.monotonic()

    def get(path: str) -> http.client.HTTPResponse:
        page.request("GET", path, headers=cookie)
        response = page.getresponse()
        response.read()
        if response.status not in (200, 204):
            raise RuntimeError(f"{path} answered {response.status}")
        return response

    with closing(http.client.HTTPConnection(HOST, camera.port, timeout=10)) as page:
        while not done.wait(max(0.0, min(picture_at, state_at) - time.monotonic())):
            now = time.monotonic()
            if now >= state_at:
                get("/api/state")
                state_at = now + 0.5
            if now >= picture_at:
                response = get(f"/api/picture?after={shown}")
                pictures += response.status == 200
                shown, picture_at = (
                    response.headers["X-Picture"],
                    now + int(response.headers["X-Step-Ms"]) / 1e3,
                )
    return pictures


def stalled(camera: Camera, done: threading.Event) -> int:
    """Goes on asking but never reads, so that the server's writes block. It reconnects when cut off."""
    request = f"GET /api/picture HTTP/1.1\r\nHost: {HOST}\r\nCookie: {log_in(camera)}\r\n\r\n".encode()
    while not done.is_set():
        with socket.socket() as connection, suppress(ConnectionError):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.connect((HOST, camera.port))
            while not done.wait(0.05):
                connection.sendall(request)
    return 0


def usage(camera: Camera) -> tuple[float, float]:
    """CPU seconds so far, and resident megabytes."""
    fields = Path(f"/proc/{camera.process.pid}/stat").read_text().rpartition(")")[2].split()
    user, system, pages = int(fields[11]), int(fields[12]), int(fields[21])
    return (user + system) / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure(label: str, camera: Camera, viewers: list[Viewer], seconds: float) -> int:
    done = threading.Event()
    before, started, (cpu_before_s, _) = camera.metrics(), time.monotonic(), usage(camera)
    with ThreadPoolExecutor(max(1, len(viewers))) as pool:
        running = [pool.submit(viewer, camera, done) for viewer in viewers]
        try:
            time.sleep(seconds)
            elapsed_s, (cpu_s, memory_mb), after = time.monotonic() - started, usage(camera), camera.metrics()
        finally:
            done.set()
    row, lost = f"{label:22}{(cpu_s - cpu_before_s) / elapsed_s:7.1%}{memory_mb:8.0f}", 0
    if before:
        names = (f"fightcam_{kind}frames_total" for kind in ("", "analysed_", "dropped_"))
        delivered, analysed, dropped = (int(after[name] - before[name]) for name in names)
        due = int(elapsed_s * ANALYSIS_HZ)
        lost = dropped + max(0, due - 1 - delivered)  # one may be under way as the count is read
        rate = sum(viewer.result() for viewer in running) / max(1, viewers.count(watching)) / elapsed_s
        row += f"{due:6}{analysed:10}{lost:6}{rate:12.1f}"
    print(row, flush=True)
    return lost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=2, help="passes of the scene for each row (default: 2)")
    passes = parser.parse_args().passes
    seconds = passes * DURATION_S  # whole passes, so that every row holds the same work
    rows: dict[str, list[Viewer]] = {
        "nobody watching": [],
        "one viewer": [watching],
        "five viewers": [watching] * 5,
        "one stalled, one not": [stalled, watching],
    }
    with tempfile.TemporaryDirectory() as folder:
        video = str(record_scene(Path(folder), len(rows) * passes + 3))
        print(f"{'':22}{'CPU':>7}{'RSS MB':>8}{'due':>6}{'analysed':>10}{'lost':>6}{'pictures/s':>12}")
        with running_camera(video, subprocess.DEVNULL, web={}) as camera:
            time.sleep(DURATION_S)
            measure("no page", camera, [], seconds)
        with running_camera(video, subprocess.DEVNULL) as camera:
            camera.wait_for_frames(DURATION_S * ANALYSIS_HZ)
            lost = [measure(label, camera, viewers, seconds) for label, viewers in rows.items()]
    return int(any(lost))


if __name__ == "__main__":
    sys.exit(main())
