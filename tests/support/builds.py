"""Every way in which the kernels can be run: in this process, under sanitizers, and as emulated NEON."""

import functools
import os
import platform
import runpy
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import chdir
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from fightcam.motion import native, paper
from fightcam.motion.regions import REGION_COLUMNS, REGION_FEATURES, RegionFinder
from fightcam.motion.steady import Steadier
from fightcam.motion.tiles import Change, TileStep, tile_grids

ROOT = Path(__file__).parents[2]
SANITIZE = [
    "-fsanitize=address,undefined,float-divide-by-zero,float-cast-overflow",
    "-fno-sanitize-recover=all",
]
TOOLCHAINS = {
    # name: compiler, its extra flags, and what runs the result
    "sanitized": ("cc", ["-O1", *SANITIZE], []),
    "emulated": ("aarch64-linux-gnu-gcc", ["-static"], ["qemu-aarch64", "-cpu", "cortex-a53"]),
}
BUILDS = [f"{how}-{backend}" for how in ("installed", "sanitized") for backend in native.BACKENDS]
if platform.machine() != "aarch64":
    BUILDS.append("emulated-neon")


def padded(frame: np.ndarray, padding: int) -> np.ndarray:
    return np.pad(frame, ((0, 0), (0, padding)), constant_values=0xA5)[:, : frame.shape[1]]


class InstalledBuild:
    """Each method takes a whole sequence, and returns a result for each pair of frames."""

    def __init__(self, backend: str) -> None:
        self._backend = backend

    def paper(self, frames, padding=0):
        step = paper.PaperStep(self._backend)
        return np.array([step.push(padded(frame, padding)) for frame in frames][1:])

    def tiles(self, frames, padding=0):
        return run_tiles(
            TileStep(frames[0].shape, self._backend), [padded(frame, padding) for frame in frames]
        )

    def regions(self, shape, measures, step_s):
        return run_regions(RegionFinder(shape, backend=self._backend), measures, step_s)

    def steady(self, before, now, padding=0):
        return Steadier(now.shape, self._backend).aligned(padded(before, padding), padded(now, padding))


class DriverBuild:
    """The same, through native/tools/driver.c."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command = command

    def paper(self, frames, padding=0):
        output = self._run("paper", frames, paper.SHAPE, padding, paper.NOISE_FLOOR)
        return np.frombuffer(output, np.float32).reshape(-1, paper.MEASURE_COUNT)

    def tiles(self, frames, padding=0):
        output = self._run("tiles", frames, frames[0].shape, padding)
        rows = np.frombuffer(output, np.float32).reshape(len(frames) - 1, -1)
        changes, measures = np.hsplit(rows, [len(Change._fields)])
        return changes, measures.reshape(len(rows), -1, native.lib.FC_MEASURES)

    def regions(self, shape, measures, step_s):
        most, grid = native.lib.FC_MAX_REGIONS, tile_grids(shape)[0]
        layout = "f4", ("f4", (most, REGION_FEATURES)), ("f4", (most, REGION_COLUMNS)), ("f4", grid)
        records = np.frombuffer(
            self._run("regions", measures, shape, 0, step_s), [("", part) for part in layout]
        )
        return [
            (features[: int(count)], places[: int(count)], heat) for count, features, places, heat in records
        ]

    def steady(self, before, now, padding=0):
        output = np.frombuffer(self._run("steady", [before, now], now.shape, padding), np.uint8)
        return output[1:].reshape(now.shape) if output[0] else None

    def _run(self, kernel, inputs, shape, padding, setting=0):
        height, width = shape
        command = [*self._command, kernel, *map(str, (width, height, width + padding, setting))]
        done = subprocess.run(command, input=np.array(inputs).tobytes(), capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout


def run_tiles(step, frames):
    """The changes, and the measures [pair, tile, measure]."""
    results = [(step.compare(*pair), step.measure().copy()) for pair in pairwise(frames)]
    return tuple(map(np.array, zip(*results, strict=True)))


def run_regions(regions, measures, step_s):
    """Features, places and heat after each frame."""
    return [(*map(np.copy, regions.push(frame, step_s)), regions.heat()) for frame in measures]


def make_build(name: str, folder: Path) -> InstalledBuild | DriverBuild:
    how, backend = name.split("-")
    if how == "installed":
        return InstalledBuild(backend)
    return DriverBuild([*_compile_driver(how, folder), backend])


@functools.cache
def _compile_driver(how: str, folder: Path) -> list[str]:
    compiler, extra_flags, runner = TOOLCHAINS[how]
    for tool in (compiler, *runner[:1]):
        if not shutil.which(tool):
            # CI exists to run these checks, so there a missing tool is a failure.
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")
    with chdir(ROOT):
        flags = runpy.run_path("native/build_ffi.py")["COMPILE_FLAGS"]
    sources = [ROOT / "native/tools/driver.c", *ROOT.glob("native/*.c")]
    program = folder / f"driver-{how}"
    options = [*flags, *extra_flags, "-Werror", "-I", ROOT / "native"]
    subprocess.run([compiler, *options, *sources, "-lm", "-o", program], check=True)
    return [*runner, str(program)]
