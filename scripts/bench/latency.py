"""From the frame that decides a fight, as it leaves a loopback RTSP camera, to a subscriber at Mosquitto.

Scores are painted into the picture, so no look is in it. The real process stores each event and records.
FFmpeg hands a frame over only when the next one begins, so one frame interval, 50 ms, is in it.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from fightcam.frames import Image
from support.broker import Broker, Subscriber
from support.camera import CALM, FIGHT, Scene, write_config
from support.gpio import FakeBoard
from support.process import fightcam
from support.rtsp import RtspCamera
from support.waiting import wait_for


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alerts", type=int, default=200)
    count, scene, drawn_at, delays_ms = parser.parse_args().alerts, Scene(), list[float](), []

    def draw(width: int, height: int) -> Image:
        picture = scene.draw(width, height)
        if picture[0, 0, 0] > 128:
            drawn_at.append(time.monotonic())
        return picture

    with (
        tempfile.TemporaryDirectory() as name,
        Broker(Path(name)) as broker,
        Subscriber(broker) as heard,
        RtspCamera(draw) as server,
    ):
        sections = {
            "camera": {"source": f"rtsp://{server.address}"},
            "mqtt": broker.settings,
            "detection": {"min_duration_s": 0},
        }
        config = write_config(
            Path(name),
            evidence={"enabled": True, "min_free_mb": 50, "post_roll_s": 0, "pre_roll_s": 1},
            **sections,
        )
        with fightcam(
            FakeBoard(Path(name, "dev")), "run", "--config", config, stdout=subprocess.DEVNULL, stderr=None
        ):
            wait_for(lambda: server.plays and heard.last("available") == "online")
            time.sleep(3)
            for _ in range(count):
                seen, scene.score = len(heard.messages), FIGHT
                while not any(one.topic.endswith("/event") for one in heard.messages[seen:]):
                    time.sleep(0.0005)
                delays_ms.append(1000 * (time.monotonic() - drawn_at[0]))
                scene.score = CALM
                wait_for(lambda: len(heard.events()) == 2 * len(delays_ms))
                time.sleep(0.2)
                drawn_at.clear()
    median, high = np.percentile(delays_ms, (50, 99))
    print(f"{count} alerts: median {median:.0f} ms, 99th percentile {high:.0f}, longest {max(delays_ms):.0f}")


if __name__ == "__main__":
    main()
