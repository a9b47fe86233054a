"""Times the kernels and the detector beside FFTW, OpenCV, NumPy, SciPy and scikit-image.

One run, one thread, the same frames for every row. It needs Debian's libfftw3-single3. Without real
footage it uses the simulated scene, and says so. docs/speed.md explains the figures.
"""

import ctypes
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np
import scipy.fft
import scipy.sparse
from skimage.transform import radon
from threadpoolctl import threadpool_limits

from fightcam.bench.paper_numpy import NumpyPaperStep
from fightcam.bench.rows import bench_clip, on_pixels, product_rows
from fightcam.bench.timing import FrameFunction, Times, Workload, round_means, time_rows
from fightcam.frames import Floats, Frame, Image
from fightcam.motion import paper
from fightcam.motion.native import BACKENDS, lib
from fightcam.motion.tiles import TileStep, tile_grids
from fightcam.progress import with_progress
from fightcam.sources.demo import BRAWL_END_S, BRAWL_START_S, demo_frames
from fightcam.sources.file import read_video
from fightcam.training.dataset import load_clips

FFTW_PATIENT = 32
TILE_BATCH = 256
"""Tiles in one FFTW call: few enough to stay in its cache. Its time for other counts is pro rata."""
FIGHT_CLIPS_PER_SET = 12

Clip = list[Frame]


def fftw_row(shape: tuple[int, int], count: int, pixels: Image) -> Workload:
    """Bare single-precision real transforms, planned patiently, with the input already in place."""
    fftw = ctypes.CDLL("libfftw3f.so.3")
    fftw.fftwf_alloc_real.restype = ctypes.POINTER(ctypes.c_float)
    fftw.fftwf_plan_many_dft_r2c.restype = ctypes.c_void_p
    inputs, outputs = math.prod(shape), shape[0] * (shape[1] // 2 + 1)
    source, target = (fftw.fftwf_alloc_real(ctypes.c_size_t(count * size)) for size in (inputs, 2 * outputs))
    layout = (source, None, 1, inputs, target, None, 1, outputs)
    plan = ctypes.c_void_p(
        fftw.fftwf_plan_many_dft_r2c(2, (ctypes.c_int * 2)(*shape), count, *layout, FFTW_PATIENT)
    )
    np.ctypeslib.as_array(source, (count * inputs,))[:] = pixels.ravel()[: count * inputs]
    return lambda: lambda _: fftw.fftwf_execute(plan)


class ScipyPaperStep(NumpyPaperStep):
    """The same with SciPy's FFT and a sparse matrix for the Radon transform."""

    def __init__(self) -> None:
        self._matrix: scipy.sparse.csr_array | None = None
        super().__init__(partial(scipy.fft.rfft2, norm="ortho"))

    def project(self, ratios: Floats) -> Floats:
        if self._matrix is None:
            places = self.bins.astype(np.int32), self.frequencies.astype(np.int32)
            shape = self.bins.max() + 1, ratios.size // 2
            self._matrix = scipy.sparse.csr_array((np.ones(len(self.bins), np.float32), places), shape)
        return np.array([self._matrix @ ratios[..., way].ravel() for way in range(2)])


def on_pairs(work: Callable[[Image, Image], object]) -> FrameFunction:
    frames: list[Image] = []

    def step(frame: Frame) -> object:
        frames[:] = *frames[-1:], frame.gray
        return work(frames[0], frames[-1])

    return step


def tile_step() -> FrameFunction:
    tiles = TileStep(paper.SHAPE)

    def work(before: Image, now: Image) -> Floats:
        tiles.compare(before, now)
        return tiles.measure()

    return on_pairs(work)


def dis_flow() -> FrameFunction:
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    return on_pairs(lambda before, now: flow.calc(before, now, np.empty(0, np.float32)))


def moving_tiles(clips: Iterable[Clip]) -> float:
    counts = []
    for clip in clips:
        step = tile_step()
        counts += [np.count_nonzero(np.asarray(step(frame))[:, lib.FC_CHANGE]) for frame in clip][1:]
    return float(np.mean(counts))


def print_times(title: str, times: dict[str, Times]) -> dict[str, np.ndarray]:
    print(f"\n{title}: microseconds per frame, median (range) of the rounds")
    means = {name: round_means(row) for name, row in times.items()}
    for name, row in means.items():
        print(f"  {name:<22}{np.median(row):8.0f}  ({row.min():.0f} to {row.max():.0f})")
    return means


def print_ratio(name: str, ratios: np.ndarray, target: str = "") -> None:
    print(
        f"  {name:<52}{np.median(ratios):6.2f}  ({ratios.min():.2f} to {ratios.max():.2f})  {target}".rstrip()
    )


def bench_kernels(clips: list[Clip], rounds: int) -> None:
    pixels, product = clips[0][0].gray, product_rows()
    floats = pixels.astype(np.float32)
    disc = floats[:, :240] * (np.hypot(*np.ogrid[-120:120, -120:120]) < 120)
    angles = np.arange(0, 180, 20)
    rows: dict[str, Workload] = {
        "paper_native": product["paper_native"],
        "fftw_bare": fftw_row(paper.SHAPE, 1, pixels),
        "opencv_dft_bare": lambda: lambda _: cv2.dft(floats),
        "paper_numpy": product["paper_numpy"],
        "paper_scipy": lambda: on_pixels(ScipyPaperStep().push),
        "skimage_radon_bare": lambda: lambda _: [radon(disc, angles) for _ in range(2)],
        "tiles_native": tile_step,
        f"fftw_{TILE_BATCH}_tiles": fftw_row((lib.FC_TILE, lib.FC_TILE), TILE_BATCH, pixels),
    }
    means = print_times("Kernels on fights", time_rows(rows, with_progress(clips, "Kernels"), rounds))
    native, per_tile = means["paper_native"], means[f"fftw_{TILE_BATCH}_tiles"] / TILE_BATCH
    moving, every = moving_tiles(clips), sum(map(math.prod, tile_grids(paper.SHAPE)))
    fastest_python = min(means["paper_numpy"], means["paper_scipy"], key=np.median)
    print_ratio("paper step / FFTW", native / means["fftw_bare"], "target: at most 2")
    print_ratio("the faster of NumPy and SciPy / paper step", fastest_python / native, "target: at least 10")
    tiles = means["tiles_native"]
    print_ratio(
        f"tile step / FFTW on the {moving:.0f} tiles that move",
        tiles / (moving * per_tile),
        "target: at most 2",
    )
    print_ratio(f"tile step / FFTW on all {every} tiles", tiles / (every * per_tile))


def bench_detector(calm: Iterable[Clip], fights: list[Clip], rounds: int) -> None:
    product = product_rows()
    rows = {name: product[name] for name in ("detector", "opencv_mog2")}
    times = time_rows(rows, calm, rounds)
    means = print_times(f"Calm, {np.isfinite(times['detector'][0]).sum()} analysed frames", times)
    print_ratio("detector / MOG2", means["detector"] / means["opencv_mog2"], "target: at most 0.25")

    times = time_rows(rows | {"opencv_dis_fast": dis_flow}, with_progress(fights, "Fights"), rounds)
    means = print_times(f"Fights, {np.isfinite(times['detector'][0]).sum()} analysed frames", times)
    slowest = np.nanpercentile(times["detector"], 99, axis=1)
    print_ratio("detector / MOG2", means["detector"] / means["opencv_mog2"])
    print_ratio("detector / DIS flow", means["detector"] / means["opencv_dis_fast"])
    print_ratio("detector's 99th percentile / MOG2", slowest / means["opencv_mog2"], "target: at most 3")


def real_clips(data: Path) -> tuple[Iterator[Clip], list[Clip]]:
    """All of `calm`, decoded as it is needed, and fights spread evenly over each set."""
    clips = load_clips(data)
    calm = [clip.path for clip in clips if clip.set == "calm"]
    fights = []
    for name in sorted({clip.set for clip in clips if clip.is_fight}):
        own = [clip.path for clip in clips if clip.set == name and clip.is_fight]
        fights += own[:: math.ceil(len(own) / FIGHT_CLIPS_PER_SET)]

    def load(path: Path) -> Clip:
        return bench_clip(read_video(path), math.inf)

    return map(load, with_progress(calm, "Calm")), list(map(load, fights))


def simulated_clips() -> tuple[Iterator[Clip], list[Clip]]:
    clip = bench_clip(demo_frames(), BRAWL_END_S)
    walking = [frame for frame in clip if frame.time_s < BRAWL_START_S]
    return iter([walking]), [clip[len(walking) :]]


@click.command(help=__doc__)
@click.option("--data", type=click.Path(path_type=Path), default="data", show_default=True)
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
def main(data: Path, rounds: int) -> None:
    real = (data / "clips.csv").is_file()
    print(f"Back end: {BACKENDS[0]}. Frames: {'real footage' if real else 'the SIMULATED scene'}, 320x240.")
    calm, fights = real_clips(data) if real else simulated_clips()
    with threadpool_limits(1):
        bench_kernels(fights[::6], rounds)
        bench_detector(calm, fights, rounds)


if __name__ == "__main__":
    main()
