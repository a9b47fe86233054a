"""Describes the extension module to cffi. `pip install` runs this; run it yourself to rebuild in place."""

import re
import shutil
import tempfile
from pathlib import Path

from cffi import FFI

NATIVE = Path("native")
PUBLIC_HEADERS = ("backends.h", "paper.h", "regions.h", "steady.h", "tiles.h")
COMPILE_FLAGS = [
    *("-std=gnu11", "-O3", "-Wall", "-Wextra", "-fno-strict-aliasing"),
    # These let GCC vectorise plain loops. Python's own flags include -fwrapv.
    *("-fno-wrapv", "-fno-math-errno", "-fno-trapping-math", "-fcx-limited-range"),
    # By scripts/bench/neon_cycles.py, these give the fewest spills and stalls. The kernels fuse by hand.
    *("-ffp-contract=off", "-fweb", "-frename-registers", "--param=sched-pressure-algorithm=1"),
]

builder = FFI()
for header in PUBLIC_HEADERS:
    builder.cdef(re.sub(r"(?m)^#(include|pragma).*$", "", (NATIVE / header).read_text(encoding="utf-8")))
builder.set_source(
    "fightcam.motion._native",
    "\n".join(f'#include "{header}"' for header in PUBLIC_HEADERS),
    sources=sorted(map(str, NATIVE.glob("*.c"))),
    depends=sorted(map(str, NATIVE.rglob("*.h"))),
    include_dirs=[str(NATIVE.resolve())],
    libraries=["m"],
    extra_compile_args=[*COMPILE_FLAGS, "-fvisibility=hidden", "-g0"],
)

if __name__ == "__main__":
    # Renamed into place, because overwriting a loaded library crashes the programs that use it.
    Path("build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir="build") as folder:
        shutil.copytree(NATIVE, folder / NATIVE)
        Path(builder.compile(tmpdir=folder)).replace("app/fightcam/motion/_native.abi3.so")
