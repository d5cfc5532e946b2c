"""The generic binary search of examples/objects, beside the same algorithm specialised by hand in IR, C and Rust."""

import statistics
from pathlib import Path

from harness import BENCH, TERRACE, Ratio, print_table, run

SOURCES: Path = BENCH / "search"
EXAMPLE: Path = BENCH.parent / "examples/objects/search.mlir"
LOG_LENGTHS: list[int] = [12, 27]
PEERS: list[str] = ["specialised", "clang -O2", "rustc -O"]


def measure(folder: Path, rounds: int) -> None:
    """Prints a row for each length of the array and number of distinct keys."""
    objects = [folder / f"{name}.o" for name in ("generic", "specialised", "clang", "rustc")]
    program = folder / "search"
    run(TERRACE.with_name("objects"), "compile", EXAMPLE, "-O2", "--cpu", "native", "-o", objects[0])
    run(TERRACE, "compile", SOURCES / "search.mlir", "-O2", "--cpu", "native", "-o", objects[1])
    run("clang-22", "-O2", "-c", SOURCES / "search.c", "-o", objects[2])
    run("rustc", "-O", "--edition=2024", "--crate-type=lib", "--emit=obj", SOURCES / "search.rs", "-o", objects[3])
    run("gcc", "-O1", SOURCES / "main.c", *objects, "-o", program)
    rows = []
    for log_length in LOG_LENGTHS:
        lines = [line.split() for line in run(program, str(log_length), str(rounds)).splitlines()]
        for keys in dict.fromkeys(line[0] for line in lines):
            times = [[float(word) for word in line[1:]] for line in lines if line[0] == keys]
            generic, *peers = zip(*times, strict=True)
            micros = f"{statistics.median(generic) * 1e6:.1f}"
            rows.append([f"2^{log_length}", keys, micros, *(Ratio.of(peer, generic) for peer in peers)])
    print_table(["Length", "Distinct keys", "µs for 1000", *(f"Times {peer}" for peer in PEERS)], rows)
