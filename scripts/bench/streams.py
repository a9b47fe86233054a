"""Real footage as a network camera would send it, and what a process costs."""

import re
import subprocess
import time
from pathlib import Path

FPS = 20
KEY_EVERY = 40
BUSY = "calm/normal/cdnet-pedestrians-01.mp4"
FIGHTS = ("surveillance/fight/fi068.mp4", "surveillance/fight/fi016.mp4")
SETTLING_S = 25  # the pre-roll is full by then

NOISE = ",noise=alls=4:allf=t"
SIZES = {360: (640, "700k"), 720: (1280, "2000k")}
"""Width and bit rate, by height."""

_H264 = "-c:v libx264 -preset veryfast -tune zerolatency -pix_fmt yuv420p"

Packets = list[bytes]


def encoded(
    video: Path, seconds: float = 20, before: str = "", after: str = "", height: int = 360
) -> Packets:
    """At one of the `SIZES`. `before` and `after` are FFmpeg filters, each with its comma."""
    width, bit_rate = SIZES[height]
    filters = f"{before}fps={FPS},scale={width}:{height},setsar=1{after}"
    options = f"-t {seconds} -vf {filters} {_H264} -b:v {bit_rate}"
    command = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        str(video),
        *options.split(),
        "-x264-params",
        f"aud=1:keyint={KEY_EVERY}",
    ]
    return re.split(b"(?s)\0\0\0\1\x09.", subprocess.check_output([*command, "-f", "h264", "-"]))[1:]


class Programme:
    """What one camera sends: `normal` on a loop, and once whatever is put into `next`."""

    def __init__(self, normal: Packets, number: int = 0) -> None:
        """Cameras with other numbers begin at other key frames."""
        self.normal, self.next, self.sent = normal, normal[KEY_EVERY * number % len(normal) :], 0

    def __call__(self) -> bytes:
        self.next, self.sent = self.next or list(self.normal), self.sent + 1
        return self.next.pop(0)


def cpu_s(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # Linux's clock of that process, as clock_getcpuclockid gives it


def private_mb(pid: int | str = "self") -> float:
    match = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(match[1]) * 1024 / 1e6 if match else 0
