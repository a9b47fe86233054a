"""What the page costs the camera: dropped frames and CPU time with nobody, five viewers, or a stalled one.

Each row is a stretch of the real `fightcam run` on the simulated scene, with recording on. The exit status
is 1 if a frame is dropped in any row.
"""

import argparse
import http.client
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from demo import HOST, Camera, running_camera

from fightcam.sources.demo import DURATION_S, FPS

Viewer = Callable[[Camera, threading.Event], int]
"""Runs until the event is set, and returns how many pictures it received."""


def log_in(camera: Camera) -> str:
    with closing(http.client.HTTPConnection(HOST, camera.port, timeout=10)) as page:
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        page.request("POST", "/login", f"password={camera.password}", form)
        return page.getresponse().headers["Set-Cookie"].split(";")[0]


def watching(camera: Camera, done: threading.Event) -> int:
    """Asks as the Live view does: a picture ten times a second, and the state twice."""
    headers, pictures, shown, turn = {"Cookie": log_in(camera)}, 0, "", 0
    started = time.monotonic()
    with closing(http.client.HTTPConnection(HOST, camera.port, timeout=10)) as page:
        while not done.wait(max(0.0, started + turn / 10 - time.monotonic())):
            for path in [f"/api/picture?after={shown}", *(["/api/state"] if turn % 5 == 0 else [])]:
                page.request("GET", path, headers=headers)
                response = page.getresponse()
                response.read()
                if response.status not in (200, 204):
                    raise RuntimeError(f"{path} answered {response.status}")
                pictures += "X-Picture" in response.headers
                shown = response.headers.get("X-Picture", shown)
            turn += 1
    return pictures


def stalled(camera: Camera, done: threading.Event) -> int:
    """Goes on asking but never reads, so that the server's writes block. It reconnects when cut off."""
    request = f"GET /api/picture HTTP/1.1\r\nHost: {HOST}\r\nCookie: {log_in(camera)}\r\n\r\n".encode()
    while not done.is_set():
        with socket.socket() as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.connect((HOST, camera.port))
            try:
                while not done.wait(0.05):
                    connection.sendall(request)
            except ConnectionError:
                continue
    return 0


def cpu_s(camera: Camera) -> float:
    user, system = Path(f"/proc/{camera.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(label: str, camera: Camera, viewers: list[Viewer], seconds: float) -> float:
    done = threading.Event()
    before, cpu_before_s = camera.metrics(), cpu_s(camera)
    with ThreadPoolExecutor(max(1, len(viewers))) as pool:
        running = [pool.submit(viewer, camera, done) for viewer in viewers]
        try:
            time.sleep(seconds)
            share, after = (cpu_s(camera) - cpu_before_s) / seconds, camera.metrics()
        finally:
            done.set()
    rate = sum(viewer.result() for viewer in running) / max(1, viewers.count(watching)) / seconds
    analysed, dropped = (
        after[name] - before[name]
        for name in ("fightcam_analysed_frames_total", "fightcam_dropped_frames_total")
    )
    memory_mb = after["process_resident_memory_bytes"] / 1e6
    print(f"{label:24}{analysed:9.0f}{dropped:9.0f}{share:8.1%}{memory_mb:9.0f}{rate:13.1f}", flush=True)
    return dropped


def measure_without_page(seconds: float) -> None:
    with running_camera(stdout=subprocess.DEVNULL, web={}) as camera:
        time.sleep(DURATION_S)
        before_s = cpu_s(camera)
        time.sleep(seconds)
        print(f"{'no page':24}{'':18}{(cpu_s(camera) - before_s) / seconds:8.1%}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=3, help="passes of the scene for each row (default: 3)")
    seconds = parser.parse_args().passes * DURATION_S  # whole passes, so that every row holds the same work
    rows: dict[str, list[Viewer]] = {
        "nobody watching": [],
        "one viewer": [watching],
        "five viewers": [watching] * 5,
        "one stalled, one not": [stalled, watching],
    }
    print(f"{'':24}{'analysed':>9}{'dropped':>9}{'CPU':>8}{'RSS MB':>9}{'pictures/s':>13}", flush=True)
    measure_without_page(seconds)
    with running_camera(stdout=subprocess.DEVNULL) as camera:
        camera.wait_for_frames(DURATION_S * FPS)
        dropped = [measure(label, camera, viewers, seconds) for label, viewers in rows.items()]
    return int(any(dropped))


if __name__ == "__main__":
    sys.exit(main())
