"""Many RTSP cameras on loopback, in one `fightcam run` with the default detector and recording on.

Each shows real, busy footage at 640x360 and 20 frames a second. Then two show a fight at the same moment.
This process serves packets that were encoded beforehand, on the same cores.
"""

import argparse
import json
import subprocess
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from scripts.demo import running_camera
from support.rtsp import RtspCamera
from support.waiting import wait_for

from .streams import BUSY, FIGHTS, SETTLING_S, Packets, Programme, cpu_s, encoded, private_mb

FIGHT_S = 8


def trial(count: int, seconds: float, normal: Packets, fights: list[Packets]) -> str:
    programmes = [Programme(normal, index) for index in range(count)]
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
        before_s = cpu_s(camera.process.pid)
        time.sleep(seconds)
        share, memory_mb = (cpu_s(camera.process.pid) - before_s) / seconds, private_mb(camera.process.pid)
        false_alarms = len(alerts)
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
        f"{reconnections} reconnections; {share:.0%} of a core, "
        f"{memory_mb:.0f} MB private; "
        f"{false_alarms} false alarms; alerts after {delays}; "
        f"{healthy:.0f} healthy"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="*", default=[1, 8, 16])
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    normal, *fights = (encoded(options.data / name) for name in (BUSY, *FIGHTS))
    for count in options.counts:
        print(trial(count, options.seconds, normal, fights), flush=True)


if __name__ == "__main__":
    main()
