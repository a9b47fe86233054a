"""The whole of `fightcam run` beside Debian's `motion`, and beside decoding alone.

All three get the same loopback RTSP streams at the same time, and fightcam and motion both record. fightcam
has its page on. motion has its defaults, with movie_passthrough.
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import av

from scripts.demo import running_camera
from support.rtsp import RtspCamera
from support.waiting import wait_for

from .streams import BUSY, FIGHTS, NOISE, SETTLING_S, SIZES, Packets, Programme, cpu_s, encoded, private_mb

SCENES = {"empty": BUSY, "walkers": BUSY, "busy": "calm/normal/vtest-01.mp4", "fight": FIGHTS[0]}


def scene(name: str, data: Path, height: int) -> Packets:
    """The empty one is a real still with sensor noise. It is long, or its loop would count as frozen."""
    if name == "empty":
        return encoded(data / SCENES[name], 90, "trim=end_frame=1,loop=-1:1,setpts=N/20/TB,", NOISE, height)
    return encoded(data / SCENES[name], height=height)


@contextmanager
def started(*command: object) -> Iterator[int]:
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield process.pid
        finally:
            process.kill()


@contextmanager
def fightcam(urls: list[str], verifier: str) -> Iterator[int]:
    cameras = {f"c{number}": {"camera": {"source": url}} for number, url in enumerate(urls)}
    with running_camera(
        stdout=subprocess.DEVNULL, cameras=cameras, detection={"verifier": verifier}
    ) as camera:
        yield camera.process.pid
        totals = camera.metrics()
        healthy, dropped = totals["fightcam_healthy"], totals["fightcam_dropped_frames_total"]
        if healthy < len(urls) or dropped:
            print(f"  fightcam dropped {dropped:.0f} frames, and {healthy:.0f} of its cameras were healthy")


@contextmanager
def motion(urls: list[str], height: int) -> Iterator[int]:
    with tempfile.TemporaryDirectory() as folder:
        lines = [
            "daemon off",
            f"target_dir {folder}",
            f"width {SIZES[height][0]}",
            f"height {height}",
            "movie_output on",
            "movie_passthrough on",
        ]
        for number, url in enumerate(urls):
            Path(folder, f"{number}.conf").write_text(f"netcam_url {url}\nmovie_filename {number}-%v\n")
            lines.append(f"camera {folder}/{number}.conf")
        Path(folder, "motion.conf").write_text("\n".join(lines) + "\n")
        with started("motion", "-n", "-c", Path(folder, "motion.conf")) as pid:
            yield pid


def decode(url: str) -> None:
    with av.open(url, options={"rtsp_transport": "tcp"}) as container:
        container.streams.video[0].codec_context.thread_count = 1
        deque(container.decode(video=0), maxlen=0)


def trial(packets: Packets, height: int, count: int, seconds: float, with_off: bool) -> str:
    programs = {
        "fightcam": lambda urls: fightcam(urls, "auto"),
        **({"without the verifier": lambda urls: fightcam(urls, "off")} if with_off else {}),
        "motion": lambda urls: motion(urls, height),
        "decoding": lambda urls: started(sys.executable, "-m", __spec__.name, "--decode", *urls),
    }
    with ExitStack() as stack:
        servers = {
            name: [
                stack.enter_context(RtspCamera(None, packets=Programme(packets, number)))
                for number in range(count)
            ]
            for name in programs
        }
        pids = {
            name: stack.enter_context(start([f"rtsp://{one.address}" for one in servers[name]]))
            for name, start in programs.items()
        }
        wait_for(lambda: all(one.plays for own in servers.values() for one in own), 120)
        time.sleep(SETTLING_S)
        before_s = {name: cpu_s(pid) for name, pid in pids.items()}
        time.sleep(seconds)
        shares = {name: (cpu_s(pid) - before_s[name]) / seconds for name, pid in pids.items()}
        parts = [f"{name} {shares[name]:.1%}, {private_mb(pid):.0f} MB" for name, pid in pids.items()]
    return f"{'; '.join(parts)}; fightcam / motion {shares['fightcam'] / shares['motion']:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=SCENES)
    parser.add_argument("--cameras", nargs="+", type=int, default=[1, 8])
    parser.add_argument("--height", type=int, choices=SIZES, default=360)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--decode", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for url in options.decode or ():
        threading.Thread(target=decode, args=[url]).start()
    for name in () if options.decode else options.scenes:
        packets = scene(name, options.data, options.height)
        for count in options.cameras:
            result = trial(packets, options.height, count, options.seconds, count == 1)
            print(f"{name}, {count} cameras: {result}", flush=True)


if __name__ == "__main__":
    main()
