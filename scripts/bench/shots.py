"""Speed and memory of `fightcam shots` on a long 480p film, made by looping a reel of labelled clips.

python -m scripts.bench.shots data --minutes 120
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from fightcam.training.dataset import load_clips

_REEL_CLIPS = 30
_TO_480P = (
    "scale=854:480:force_original_aspect_ratio=decrease:force_divisible_by=2,"
    "pad=854:480:-1:-1,setsar=1,fps=25"
)


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *map(str, arguments)], check=True)


def make_film(data: Path, minutes: float, folder: Path) -> Path:
    clips = random.Random(0).sample(load_clips(data, ["violent-flows", "surveillance"]), _REEL_CLIPS)
    for number, clip in enumerate(clips):
        ffmpeg("-i", clip.path, "-an", "-vf", _TO_480P, "-preset", "veryfast", folder / f"{number}.mp4")
    (folder / "reel.txt").write_text("".join(f"file {number}.mp4\n" for number in range(len(clips))))
    ffmpeg("-f", "concat", "-i", folder / "reel.txt", "-c", "copy", folder / "reel.mp4")
    ffmpeg(
        "-stream_loop", -1, "-i", folder / "reel.mp4", "-t", minutes * 60, "-c", "copy", folder / "film.mp4"
    )
    return folder / "film.mp4"


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--minutes", default=120.0, show_default=True)
@click.option("--model", type=click.Path(exists=True), help="Instead of the shipped one.")
def main(data: Path, minutes: float, model: str | None) -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        film = make_film(data, minutes, Path(folder))
        command = [sys.executable, "-m", "fightcam", "shots", str(film), "--json"]
        process = subprocess.Popen([*command, *(["--model", model] if model else [])], stdout=output)
        started_s, readings = time.monotonic(), []
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            readings.append(resident_mb(process.pid))
            time.sleep(0.25)
        wall_s = time.monotonic() - started_s
        _, status, usage = ended
        if status:
            sys.exit("fightcam shots failed")
        output.seek(0)
        shots = [json.loads(line) for line in output]

    length_s, cpu_s = max(shot["end_s"] for shot in shots), usage.ru_utime + usage.ru_stime
    quarters = [readings[len(readings) * part // 4 : len(readings) * (part + 1) // 4] for part in range(4)]
    print(f"{length_s / 60:.0f} min of 854x480 H.264 at 25 frames a second, {len(shots)} shots")
    print(f"CPU time {cpu_s:.0f} s: {length_s / cpu_s:.1f} times faster than real time")
    print(f"wall time {wall_s:.0f} s: {length_s / wall_s:.1f} times faster than real time")
    print("highest resident MB in each quarter of the run:", *(f"{max(part):.0f}" for part in quarters))


if __name__ == "__main__":
    main()
