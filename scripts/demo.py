"""Plays the simulated scene, or a video, through `fightcam run` and prints the events.

Settings, events and clips go in a temporary folder. The page listens on this computer only.
"""

import argparse
import http.client
import json
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from fightcam.sources.demo import BRAWL_END_S, BRAWL_START_S, DURATION_S, FPS

HOST = "127.0.0.1"


@dataclass(frozen=True)
class Camera:
    process: subprocess.Popen
    port: int
    password: str

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}/"

    def metrics(self) -> dict[str, float]:
        """Summed over their labels. Empty until the page is up."""
        sums: dict[str, float] = {}
        with closing(http.client.HTTPConnection(HOST, self.port, timeout=10)) as page, suppress(OSError):
            page.request("GET", "/metrics", headers={"Authorization": f"Bearer {self.password}"})
            families = text_string_to_metric_families(page.getresponse().read().decode())
            for sample in (one for family in families for one in family.samples):
                sums[sample.name] = sums.get(sample.name, 0) + sample.value
        return sums

    def wait_for_frames(self, count: float) -> None:
        """Also returns if the camera exits first."""
        while self.process.poll() is None and self.metrics().get("fightcam_frames_total", 0) < count:
            time.sleep(0.25)


@contextmanager
def running_camera(
    source: str = "demo", stdout: int | None = None, as_json: bool = False, **sections: object
) -> Iterator[Camera]:
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    password = secrets.token_hex(6)
    settings = {
        "name": "demo",
        "camera": {"source": source},
        "storage": {"path": "."},
        "evidence": {"enabled": True, "min_free_mb": 50},
        "web": {"host": HOST, "port": port, "password": password},
        **sections,
    }
    with tempfile.TemporaryDirectory(prefix="fightcam-demo-") as folder:
        config = Path(folder) / "fightcam.yaml"
        lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
        config.write_text("".join(lines), encoding="utf-8")
        command = [sys.executable, "-m", "fightcam", "run", "--config", str(config), *["--json"] * as_json]
        with subprocess.Popen(command, stdout=stdout) as process:
            try:
                yield Camera(process, port, password)
            finally:
                process.terminate()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--video", type=Path, help="play this file once, in real time")
    choice.add_argument("--stay", action="store_true", help="repeat the simulated scene until Ctrl-C")
    options = parser.parse_args()
    if options.video and not options.video.is_file():
        sys.exit(f"error: {options.video}: no such file")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    source = str(options.video.absolute()) if options.video else "demo"
    with running_camera(source) as camera, suppress(KeyboardInterrupt):
        print(_introduction(camera, options.video, options.stay), file=sys.stderr)
        if options.video or options.stay:
            camera.process.wait()
        else:
            camera.wait_for_frames(DURATION_S * FPS)
    return 0 if camera.process.returncode in (0, -signal.SIGINT, -signal.SIGTERM) else 1


def _introduction(camera: Camera, video: Path | None, stay: bool) -> str:
    if video:
        playing = f"Playing {video} in real time."
        ending = "It ends with the video. Each fight is printed below; no line means that none was found."
    else:
        playing = (
            f"Playing a simulated scene of {DURATION_S:g} s: people walk, brawl from {BRAWL_START_S:g} s "
            f"to {BRAWL_END_S:g} s, and part. They are drawn, so motion alone decides, without the verifier."
        )
        ending = (
            "It repeats until Ctrl-C." if stay else "It plays once. To keep the page open: make demo STAY=1"
        )
    return f"\n{playing}\n\n    Watch at  {camera.url}\n    Password  {camera.password}\n\n{ending}\n"


if __name__ == "__main__":
    sys.exit(main())
