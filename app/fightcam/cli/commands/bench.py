import json
from pathlib import Path

import click
import numpy as np

from fightcam.bench.rows import bench_clip, product_rows
from fightcam.bench.timing import round_means, time_rows
from fightcam.detection.verifier.embedder import MISSING, make_embedder
from fightcam.errors import NetworkError, VideoError
from fightcam.motion.native import BACKENDS
from fightcam.service.verifier import time_look
from fightcam.sources.demo import demo_frames
from fightcam.sources.file import read_video

LENGTH_S = 12.0


@click.command()
@click.argument("video", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option("--rounds", type=click.IntRange(1, 1000), default=5, show_default=True, help="Passes to time.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(video: Path | None, rounds: int, as_json: bool) -> None:
    """Time the motion stage, the verifier and the kernels on this machine.

    Every row gets one thread and the same 320x240 frames: the first 12 seconds of VIDEO, or of the
    simulated scene, in which people walk and then brawl.
    """
    click.echo("Timing...", err=True)
    clip = bench_clip(read_video(video) if video else demo_frames(), LENGTH_S)
    times = time_rows(product_rows(), [clip], rounds)
    if any(np.isnan(row).all() for row in times.values()):
        raise VideoError(f"{video}: too short to time; the detector analysed none of its frames")
    means = {name: round_means(row) for name, row in times.items()}
    us_per_frame = {name: round(float(np.median(row)), 1) for name, row in means.items()}
    look_s = _look_s(rounds)
    if as_json:
        result = {
            "backend": BACKENDS[0],
            "frames": len(clip),
            "us_per_frame": us_per_frame,
            "look_s": {} if look_s is None else {"full": look_s},
        }
        click.echo(json.dumps(result))
        return

    detector_us = us_per_frame["detector"]
    click.echo(f"Back end: {BACKENDS[0]}. One thread, {len(clip)} frames of 320x240.")
    click.echo(
        f"The motion stage takes {detector_us * 10 / 1e6:.1%} of one core at 10 frames a second, which is "
        f"{detector_us / us_per_frame['opencv_mog2']:.2f} of MOG2. Decoding and recording come on top."
    )
    click.echo(MISSING if look_s is None else f"A look of the verifier takes {look_s:.2f} s.")
    click.echo("Microseconds of CPU per analysed frame, median (and range) of the rounds:")
    for name, row in means.items():
        click.echo(f"  {name:<14}{us_per_frame[name]:8.0f}  ({row.min():.0f} to {row.max():.0f})")


def _look_s(rounds: int) -> float | None:
    """The seconds that a look takes; None if the network's weights are missing."""
    try:
        return round(time_look(make_embedder(), min(rounds, 3)), 3)
    except NetworkError:
        return None
