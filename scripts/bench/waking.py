"""Fights after a still scene, in a `fightcam run` that may sleep and in one that a viewer keeps awake.

Both get the same RTSP streams at the same time. Each clip's first picture is held, with sensor noise, and so
is its last. The streams have an average bit rate, which hides much motion from the packets' sizes.
"""

import argparse
import json
import random
import statistics
import subprocess
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import requests

from scripts.demo import Camera, running_camera
from support.rtsp import RtspCamera
from support.waiting import wait_for

from .streams import FPS, KEY_EVERY, NOISE, Packets, Programme, encoded

SETS = ("surveillance", "cctv-actions", "ut-interaction", "vioperu")
_FIGHT_S = 9  # with the last picture, which is held

Delays = dict[tuple[str, int], float]
"""From a fight's start to its first alert, by camera and by the fight's first packet."""


def fight_clips(data: Path, count: int) -> list[Path]:
    return random.Random(0).sample(
        sorted(clip for name in SETS for clip in (data / name / "fight").iterdir()), count
    )


def programmes(
    clips: list[Path], cameras: int, still_s: float, height: int = 360
) -> dict[str, tuple[Packets, list[int]]]:
    """For each camera: its packets, and where each fight starts. That is anywhere between two key frames."""
    rng, plans = random.Random(0), dict[str, tuple[Packets, list[int]]]()
    for index, clip in enumerate(clips):
        packets, starts = plans.setdefault(f"c{index % cameras}", ([], []))
        held = int(still_s * FPS) + rng.randrange(KEY_EVERY)
        starts.append(len(packets) + held)
        holding = f",tpad=start={held}:start_mode=clone:stop=-1:stop_mode=clone{NOISE}"
        packets += encoded(clip, held / FPS + _FIGHT_S, after=holding, height=height)
    return plans


def listen(
    camera: Camera, playing: dict[str, Programme], starts: dict[str, list[int]], delays: Delays
) -> None:
    for event in map(json.loads, camera.process.stdout or ()):
        name, sent = event["camera"], playing[event["camera"]].sent
        for start in starts[name] if event["event_type"] == "fight_start" else ():
            if 0 <= sent - start < (_FIGHT_S + 3) * FPS:
                delays.setdefault((name, start), (sent - start) / FPS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--clips", type=int, default=48, help="taken at random, with a fixed seed")
    parser.add_argument("--cameras", type=int, default=6)
    parser.add_argument("--still", type=float, default=60, help="seconds before each fight")
    options = parser.parse_args()
    plans = programmes(fight_clips(options.data, options.clips), options.cameras, options.still)
    starts, delays = {name: plan[1] for name, plan in plans.items()}, dict[str, Delays]()
    with ExitStack() as stack, requests.Session() as viewer:
        runs = {}
        for kind in ("asleep", "awake"):
            playing = {name: Programme(packets) for name, (packets, _) in plans.items()}
            servers = {name: stack.enter_context(RtspCamera(None, packets=playing[name])) for name in plans}
            cameras = {name: {"camera": {"source": f"rtsp://{one.address}"}} for name, one in servers.items()}
            settings = {"cameras": cameras, "detection": {"cooldown_s": 0}}
            runs[kind] = camera = stack.enter_context(
                running_camera("demo", subprocess.PIPE, True, **settings)
            )
            arguments = camera, playing, starts, delays.setdefault(kind, {})
            threading.Thread(target=listen, args=arguments, daemon=True).start()
            wait_for(camera.metrics, 120)
        viewer.trust_env = False
        viewer.post(f"{camera.url}login", data={"password": camera.password})
        while any(playing[name].sent < len(packets) for name, (packets, _) in plans.items()):
            for name in plans:
                viewer.get(f"{camera.url}api/thumbnail", params={"camera": name})
            time.sleep(1)
        for kind, run in runs.items():
            totals = run.metrics()
            frames, dropped = totals["fightcam_frames_total"], totals["fightcam_dropped_frames_total"]
            print(f"{kind}: {len(delays[kind])} of {options.clips} caught; ", end="")
            print(f"{frames:.0f} frames decoded, {dropped:.0f} dropped")
    asleep, awake = delays.values()
    later_s = [asleep[fight] - awake[fight] for fight in asleep.keys() & awake.keys()]
    print(f"{len(later_s)} by both: later by a median of {statistics.median(later_s):.2f} s, ", end="")
    print(f"at most {max(later_s):.2f} s")


if __name__ == "__main__":
    main()
