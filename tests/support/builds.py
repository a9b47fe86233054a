"""Every way in which the kernels can be run: in this process, under sanitizers, and as emulated NEON."""

import functools
import os
import platform
import runpy
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

from fightcam.motion import native, paper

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
    def __init__(self, backend: str) -> None:
        self._backend = backend

    def paper(self, frames: Sequence[np.ndarray], padding: int = 0) -> np.ndarray:
        step = paper.PaperStep(self._backend)
        return np.array([step.push(padded(frame, padding)) for frame in frames][1:])


class DriverBuild:
    """Feeds native/tools/driver.c."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command = command

    def paper(self, frames: Sequence[np.ndarray], padding: int = 0) -> np.ndarray:
        return self._run(frames, padding, "paper", paper.NOISE_FLOOR).reshape(-1, paper.MEASURE_COUNT)

    def _run(self, frames: Sequence[np.ndarray], padding: int, *arguments: object) -> np.ndarray:
        command = [*self._command, str(frames[0].shape[1] + padding), *map(str, arguments)]
        done = subprocess.run(command, input=np.array(frames).tobytes(), capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode()
        return np.frombuffer(done.stdout, np.float32)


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
