"""The small loops of `sources/` under Terrace, and under the best of gcc and clang for each."""

import os
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import BENCH, TERRACE, print_table, run

MARCH: str = os.environ.get("MARCH", "native")
FLAGS: list[str] = [f"-march={MARCH}", "-ffp-contract=off", "-DREPEATS=500"]
WIDE: str = "-mprefer-vector-width=512"
PEERS: dict[str, list[str | Path]] = {
    "gcc": ["gcc", "-O3"],
    "gcc, wide": ["gcc", "-O3", WIDE],
    "clang": ["clang-22", "-O3"],
    "clang, wide": ["clang-22", "-O3", WIDE],
}
LEVELS: dict[str, list[str | Path]] = {level: [TERRACE, "cc", "--strict", level] for level in ["-O3", "-O2"]}


@dataclass(frozen=True)
class Outcome:
    """What a program prints of one kernel."""

    digest: str
    seconds: float


def outcomes(program: Path) -> dict[str, Outcome]:
    """Runs a program, and gives the outcome of each of its kernels."""
    lines = [line.split() for line in run(program).splitlines()]
    return {kernel: Outcome(digest, float(seconds)) for kernel, digest, seconds in lines}


def time_file(source: Path, folder: Path, rounds: int) -> dict[str, dict[str, float]]:
    """Each kernel's least seconds under each compiler. Terrace has to give the bits of unoptimised C."""
    run("gcc", "-O0", "-ffp-contract=off", source, "-lm", "-o", folder / "plain")
    expected = outcomes(folder / "plain")
    compilers = PEERS | LEVELS
    for name, command in compilers.items():
        run(*command, *FLAGS, source, "-lm", "-o", folder / name)

    seconds = {kernel: dict.fromkeys(compilers, float("inf")) for kernel in expected}
    for _ in range(rounds):
        for name in compilers:
            for kernel, outcome in outcomes(folder / name).items():
                if name in LEVELS and outcome.digest != expected[kernel].digest:
                    sys.exit(f"bench: {kernel} gives another result at {name}")
                seconds[kernel][name] = min(seconds[kernel][name], outcome.seconds)
    return seconds


def measure(folder: Path, rounds: int) -> None:
    """Prints each kernel's speed over its best peer, and then a summary for each file. MARCH names the processor."""
    rows: list[list[str]] = []
    gains: dict[str, dict[str, float]] = {}
    for source in sorted((BENCH / "everyday/sources").glob("*.c")):
        gains[source.stem] = {}
        for kernel, seconds in time_file(source, folder, rounds).items():
            peer = min(PEERS, key=seconds.__getitem__)
            gain = seconds[peer] / seconds["-O3"]
            gains[source.stem][kernel] = gain
            rows.append([kernel, peer, f"{gain:.2f}", f"{seconds['-O2'] / seconds['-O3']:.2f}"])
    print_table(["Kernel", "Best peer", "-O3 over it", "-O3 over -O2"], rows)
    print()
    gains["all"] = {kernel: gain for of_file in gains.values() for kernel, gain in of_file.items()}
    print_table(["Kernels", "Count", "Geometric mean", "Worst"], [summary(*item) for item in gains.items()])


def summary(title: str, gains: dict[str, float]) -> list[object]:
    """A row for a group of kernels."""
    worst = min(gains, key=gains.__getitem__)
    return [title, len(gains), f"{statistics.geometric_mean(gains.values()):.2f}", f"{gains[worst]:.2f}, `{worst}`"]
