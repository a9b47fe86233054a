"""Many RTSP cameras on loopback, in one `fightcam run` with the default detector and recording on.

Each shows real, busy footage at 640x360 and 20 frames a second. Then two show a fight at the same moment.
This process serves packets that were encoded beforehand, on the same cores.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from demo import Camera, running_camera

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.rtsp import RtspCamera
from support.waiting import wait_for

FPS = 20
NORMAL = "calm/normal/cdnet-pedestrians-01.mp4"
FIGHTS = ("surveillance/fight/fi068.mp4", "surveillance/fight/fi016.mp4")
SETTLING_S = 25  # the pre-roll is full by then
FIGHT_S = 8

Packets = list[bytes]


def encoded(video: Path) -> Packets:
    options = f"-t 20 -vf fps={FPS},scale=640:360 -c:v libx264 -preset veryfast -tune zerolatency -b:v 700k"
    command = ["ffmpeg", "-v", "error", "-i", str(video), *options.split(), "-x264-params", "aud=1:keyint=40"]
    stream = subprocess.check_output([*command, "-pix_fmt", "yuv420p", "-f", "h264", "-"])
    return re.split(b"(?s)\0\0\0\1\x09.", stream)[1:]


class Programme:
    """What one camera sends: `normal` on a loop, and once whatever is put into `next`."""

    def __init__(self, normal: Packets, first: int) -> None:
        self.normal, self.next, self.sent = normal, normal[first:], 0

    def __call__(self) -> bytes:
        self.next, self.sent = self.next or list(self.normal), self.sent + 1
        return self.next.pop(0)


def usage(camera: Camera) -> tuple[float, float]:
    """CPU seconds, and private megabytes."""
    process = Path(f"/proc/{camera.process.pid}")
    ticks = sum(map(int, (process / "stat").read_text().split()[13:15]))
    kilobytes = re.findall(r"RssAnon:\s*(\d+)", (process / "status").read_text())[0]
    return ticks / os.sysconf("SC_CLK_TCK"), int(kilobytes) * 1024 / 1e6


def trial(count: int, seconds: float, normal: Packets, fights: list[Packets]) -> str:
    programmes = [Programme(normal, 40 * index % len(normal)) for index in range(count)]
    alerts: dict[str, float] = {}
    with ExitStack() as stack:
        servers = [stack.enter_context(RtspCamera(None, packets=one)) for one in programmes]
        cameras = {f"c{n}": {"camera": {"source": f"rtsp://{one.address}"}} for n, one in enumerate(servers)}
        camera = stack.enter_context(running_camera(stdout=subprocess.PIPE, as_json=True, cameras=cameras))

        def listen() -> None:
            for line in camera.process.stdout or ():
                alerts.setdefault(json.loads(line)["camera"], time.monotonic())

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        wait_for(lambda: all(server.plays for server in servers), 120)
        time.sleep(SETTLING_S)
        cpu_s, _ = usage(camera)
        time.sleep(seconds)
        (busy_s, private_mb), false_alarms = usage(camera), len(alerts)
        started_at = time.monotonic()
        for programme, fight in zip(programmes, fights, strict=False):
            programme.next = list(fight)
        time.sleep(FIGHT_S)
        healthy = camera.metrics()["fightcam_healthy"]
        for server in servers:
            server.session.stalled = True
        time.sleep(1)
        totals, sent = camera.metrics(), sum(one.sent for one in programmes)
        reconnections = sum(server.plays - 1 for server in servers)
        camera.process.terminate()
        listener.join()
    frames, dropped = totals["fightcam_frames_total"], totals["fightcam_dropped_frames_total"]
    fighting = list(cameras)[: len(fights)]
    delays = ", ".join(
        f"{alerts[name] - started_at:.1f} s" if name in alerts else "none" for name in fighting
    )
    return (
        f"{count} cameras: {sent} frames sent, {frames:.0f} read, {dropped:.0f} dropped, "
        f"{reconnections} reconnections; {(busy_s - cpu_s) / seconds:.0%} of a core, "
        f"{private_mb:.0f} MB private; "
        f"{false_alarms} false alarms; alerts after {delays}; "
        f"{healthy:.0f} healthy"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="*", default=[1, 8, 16])
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    normal, *fights = (encoded(options.data / name) for name in (NORMAL, *FIGHTS))
    for count in options.counts:
        print(trial(count, options.seconds, normal, fights), flush=True)


if __name__ == "__main__":
    main()
