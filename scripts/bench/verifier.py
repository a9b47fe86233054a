"""What the video network costs on this computer: to convert, to load, and for each look."""

import subprocess
import sys
import tempfile
import threading
import time
from statistics import median

import click
import numpy as np

from fightcam.detection.verifier.network import Network
from fightcam.detection.verifier.sizes import SIZES, Size
from fightcam.detection.verifier.weights import fetch

from .streams import private_mb

LOOKS = 9


def longest_stall_s(work: threading.Thread) -> float:
    """Of this thread, which stands for a camera's."""
    longest_s, before_s = 0.0, time.monotonic()
    work.start()
    while work.is_alive():
        time.sleep(0.002)
        longest_s, before_s = max(longest_s, time.monotonic() - before_s), time.monotonic()
    return longest_s


def measure(size: Size) -> None:
    networks: list[Network] = []
    times_s: list[float] = []
    pictures = np.random.default_rng(0).integers(0, 256, (size.frames, size.side, size.side, 3), np.uint8)

    def look() -> None:
        for _ in range(LOOKS):
            started_s = time.thread_time()
            networks[0].embed(pictures)
            times_s.append(time.thread_time() - started_s)

    before_mb = private_mb()
    loading_s = longest_stall_s(threading.Thread(target=lambda: networks.append(Network(size))))
    looking_s = longest_stall_s(threading.Thread(target=look))
    print(
        f"{size.name}: {median(times_s):.3f} s a look, {private_mb() - before_mb:.0f} MB private; other "
        f"threads wait at most {1000 * loading_s:.0f} ms as it loads, {1000 * looking_s:.0f} as it looks"
    )


def measure_fetch() -> None:
    with tempfile.TemporaryDirectory() as cache:
        command = ["env", f"XDG_CACHE_HOME={cache}", sys.executable, "-m", "fightcam", "fetch"]
        with subprocess.Popen(command) as process:
            peak_mb = 0.0
            while process.poll() is None:
                peak_mb = max(peak_mb, private_mb(process.pid))
                time.sleep(0.005)
    if process.returncode:
        raise click.ClickException("fightcam fetch failed")
    print(f"downloading and converting: at most {peak_mb:.0f} MB private")


@click.command(help=__doc__)
@click.argument("size", type=click.Choice(list(SIZES)), required=False)
@click.option("--download", is_flag=True, help="Also fetch the weights anew, into a temporary folder.")
def main(size: str | None, download: bool) -> None:
    fetch()
    if size:
        measure(SIZES[size])
        return
    for name in SIZES:  # each in a new process, which holds no freed memory
        subprocess.run([sys.executable, "-m", __spec__.name, name], check=True)
    if download:
        measure_fetch()


if __name__ == "__main__":
    main()
