"""What the video network costs on this computer: to convert, to load, and for each look."""

import os
import subprocess
import sys
import tempfile
import threading
import time

import click
import numpy as np

from fightcam.detection.verifier.candidates import Look
from fightcam.detection.verifier.embedder import MAX_THREADS, Network, make_embedder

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


def measure(threads: int) -> None:
    networks: list[Network] = []
    times_s: list[tuple[float, float]] = []
    embedder = make_embedder()
    pictures = np.random.default_rng(0).integers(0, 256, Look.blank(embedder).pictures().shape, np.uint8)

    def look() -> None:
        for _ in range(LOOKS):
            started_s, used_s = time.perf_counter(), time.process_time()
            embedder.embed(networks[0], pictures)
            took_s = time.perf_counter() - started_s
            time.sleep(0.2)  # threads that spin after a look count towards it
            times_s.append((took_s, time.process_time() - used_s))

    before_mb = private_mb()
    loading_s = longest_stall_s(threading.Thread(target=lambda: networks.append(embedder.load(threads))))
    looking_s = longest_stall_s(threading.Thread(target=look))
    took_s, used_s = np.median(times_s, axis=0)
    print(
        f"threads: {threads}; {took_s:.3f} s a look, {used_s:.3f} s of CPU, "
        f"{private_mb() - before_mb:.0f} MB private; other threads wait at most {1000 * loading_s:.0f} ms "
        f"as it loads, {1000 * looking_s:.0f} as it looks"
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
@click.argument("threads", type=click.IntRange(1), required=False)
@click.option("--download", is_flag=True, help="Also fetch the weights anew, into a temporary folder.")
def main(threads: int | None, download: bool) -> None:
    make_embedder().fetch()
    if threads:
        measure(threads)
        return
    for count in range(min(len(os.sched_getaffinity(0)), MAX_THREADS)):  # a new process holds no freed memory
        subprocess.run([sys.executable, "-m", __spec__.name, str(count + 1)], check=True)
    if download:
        measure_fetch()


if __name__ == "__main__":
    main()
