"""A 1024 x 1024 f64 matrix product as the plain i, j, k nest, beside the same C under gcc."""

import re
import statistics
from pathlib import Path

from harness import BENCH, TERRACE, Ratio, print_table, run

SOURCES: Path = BENCH / "matmul"
FLOP: int = 2 * 1024**3
FLAG_SETS: list[list[str]] = [["-O3"], ["-O3", "--fp-contract"], ["-O3", "--schedule", "feautrier"]]


def measure(folder: Path, rounds: int) -> None:
    """Prints a row for each set of Terrace's flags."""
    peer, ours, program = folder / "gcc.o", folder / "terrace.o", folder / "matmul"
    run("gcc", "-O3", "-march=native", "-c", SOURCES / "matmul.c", "-o", peer)
    rows = []
    for flags in FLAG_SETS:
        run(TERRACE, "compile", SOURCES / "matmul.mlir", "--cpu", "native", *flags, "-o", ours)
        run("gcc", "-O1", SOURCES / "main.c", peer, ours, "-o", program)
        times = [[float(word) for word in line.split()] for line in run(program, str(rounds)).splitlines()]
        peer_seconds, seconds = zip(*times, strict=True)
        registers = re.findall(r"v(?:mul|fmadd\d+)pd.*%([yz]mm)", run("objdump", "-d", ours))
        rates = [f"{FLOP / statistics.median(column) / 1e9:.1f}" for column in (peer_seconds, seconds)]
        rows.append([" ".join(flags), *rates, Ratio.of(peer_seconds, seconds), max(registers, default="xmm")])
    print_table(["Terrace's flags", "gcc GFLOP/s", "Terrace GFLOP/s", "Times gcc", "Multiplies in"], rows)
