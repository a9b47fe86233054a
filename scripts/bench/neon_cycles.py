"""Estimates the NEON kernels' cycles per frame on each Raspberry Pi, without a Pi.

qemu-user counts how often each block of instructions runs, and llvm-mca says what the block costs when it
repeats on a given core. Caches and branch prediction are taken as perfect, so a board will be slower.
Run it from the repository's root: python -m scripts.bench.neon_cycles [VIDEO]
"""

import re
import runpy
import subprocess
import tempfile
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import click
import numpy as np

from fightcam.bench.rows import bench_clip
from fightcam.motion import paper
from fightcam.motion.native import lib
from fightcam.motion.tiles import TileStep
from fightcam.sources.demo import BRAWL_START_S, demo_frames
from fightcam.sources.file import read_video

# LLVM has no model of the A72 or A76 themselves. It uses the A57's for the A72; the N1 is an A76 for servers.
CORES = {"A53": "cortex-a53", "A72": "cortex-a72", "A76": "neoverse-n1"}
BOARDS_GHZ = {"Zero 2 W": ("A53", 1.0), "3 B+": ("A53", 1.4), "4": ("A72", 1.5), "5": ("A76", 2.4)}
WARM_UP_FRAMES = 3
FRAMES = 3
REPEATS = 10
DRIVER = re.compile(r"$|main|run_|read_|_IO_|__(?!mem(set|cpy))|f?read|f?write|putc")
"""The driver's own input and output, which are left out."""

Block = tuple[str, tuple[int, ...]]
"""A function's name, and the addresses of instructions that run one after another."""


def output_of(*command: object, stdin: str | None = None) -> str:
    return subprocess.run(
        list(map(str, command)), input=stdin, capture_output=True, text=True, check=True
    ).stdout


def compile_driver(program: Path) -> dict[int, str]:
    """Returns the instruction at each address, in a form that llvm-mca can read."""
    flags = runpy.run_path("native/build_ffi.py")["COMPILE_FLAGS"]
    sources = [*Path("native").glob("*.c"), "native/tools/driver.c"]
    output_of("aarch64-linux-gnu-gcc", *flags, "-static", "-fPIC", "-Inative", *sources, "-lm", "-o", program)
    listing = output_of("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", program)
    return {
        int(address, 16): re.sub(r"^bl\s", "b ", re.sub(r"\w+ <.*", ".", text.split("//")[0]))
        for address, text in re.findall(r"(?m)^ +(\w+):\t(.*)$", listing)
    }


def count_blocks(command: list[object], inputs: np.ndarray, log: Path) -> Counter[Block]:
    qemu = ["qemu-aarch64", "-cpu", "cortex-a53", "-d", "in_asm,exec,nochain", "-D", log]
    subprocess.run([*map(str, qemu + command)], input=inputs.tobytes(), stdout=subprocess.DEVNULL, check=True)
    text = log.read_text()
    blocks: dict[int, Block] = {}
    for function, body in re.findall(r"(?m)^IN: (.*)\n((?:0x.*\n)+)", text):
        addresses = tuple(int(line.split(":")[0], 16) for line in body.splitlines())
        blocks[addresses[0]] = function.split(".")[0], addresses
    runs = Counter(re.findall(r"(?m)^Trace [^/]*/(\w+)/", text))
    return Counter({blocks[int(start, 16)]: count for start, count in runs.items()})


def cycles_of(blocks: list[list[str]], cpu: str, mca: str) -> list[float]:
    source = "".join("\n".join(["# LLVM-MCA-BEGIN", *block, "# LLVM-MCA-END\n"]) for block in blocks)
    views = ["--instruction-info=false", "--resource-pressure=false"]
    report = output_of(
        mca, "-mtriple=aarch64", f"-mcpu={cpu}", f"-iterations={REPEATS}", *views, stdin=source
    )
    return [int(total) / REPEATS for total in re.findall(r"Total Cycles: +(\d+)", report)]


def report(title: str, counts: Counter[Block], instructions: dict[int, str], mca: str) -> None:
    blocks = [block for block in counts if not DRIVER.match(block[0])]
    code = [[instructions[address] for address in addresses] for _, addresses in blocks]
    costs = {
        "instructions": [float(len(lines)) for lines in code],
        "scalar float": [sum(bool(re.match(r"f\w+\s+[sd]\d", line)) for line in lines) for lines in code],
        "vector stack": [sum(bool(re.search(r"\sq\d.*\[sp", line)) for line in lines) for lines in code],
    } | {core: cycles_of(code, cpu, mca) for core, cpu in CORES.items()}
    table: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(costs)))
    for block, cost in zip(blocks, zip(*costs.values(), strict=True), strict=True):
        table[block[0]] += np.multiply(cost, counts[block] / FRAMES)
    table["total"] = np.sum(list(table.values()), axis=0)

    print(f"\n{title}, thousands per frame\n{'':22}" + "".join(f"{name:>14}" for name in costs))
    for function, row in table.items():
        if row[0] >= 1000:
            print(f"{function:22}" + "".join(f"{value / 1000:14.0f}" for value in row))
    total = dict(zip(costs, table["total"], strict=True))
    boards = (f"Pi {board} {total[core] / ghz / 1e6:.2f} ms" for board, (core, ghz) in BOARDS_GHZ.items())
    print("Estimates:", ", ".join(boards))


@click.command(help=__doc__)
@click.argument("video", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option("--mca", default="llvm-mca-19", show_default=True, help="llvm-mca, version 17 or later.")
def main(video: Path | None, mca: str) -> None:
    clip = bench_clip(read_video(video) if video else demo_frames(), BRAWL_START_S + 2)
    pixels = np.array([frame.gray for frame in clip[-WARM_UP_FRAMES - FRAMES - 1 :]])
    tiles, measures = TileStep(paper.SHAPE), []
    for before, now in pairwise(pixels):
        tiles.compare(before, now)
        measures.append(tiles.measure().copy())
    print(f"{np.count_nonzero(np.array(measures)[-FRAMES:, :, lib.FC_CHANGE]) / FRAMES:.0f} tiles move.")
    shaken = np.array([np.roll(picture, index % 2 * 3, (0, 1)) for index, picture in enumerate(pixels)])
    jobs = {
        "paper": (pixels, paper.NOISE_FLOOR),
        "tiles": (pixels, 0),
        "regions": (np.array(measures), 0.1),
        "steady": (shaken, 0),
    }
    height, width = paper.SHAPE
    with tempfile.TemporaryDirectory() as folder:
        program, log = Path(folder, "driver"), Path(folder, "trace")
        instructions = compile_driver(program)
        for kernel, (inputs, setting) in jobs.items():
            command = [program, "neon", kernel, width, height, width, setting]
            counts = count_blocks(command, inputs, log) - count_blocks(command, inputs[:-FRAMES], log)
            report(f"The {kernel} step", counts, instructions, mca)


if __name__ == "__main__":
    main()
