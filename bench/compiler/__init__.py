"""The time and memory of the compiler itself, beside mlir-opt and clang."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from harness import BENCH, TERRACE, Ratio, print_table

from .generate import module

KERNELS: int = 5000
LOWERING: list[str] = ["--canonicalize", "--cse", "--lower-affine", "--convert-scf-to-cf"]

Command = list[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def cost(commands: list[Command]) -> Cost:
    """The wall time of the commands, one after another, and the peak memory of the largest."""
    start, peak = time.perf_counter(), 0
    for command in commands:
        _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        if status != 0:
            sys.exit(f"bench: {command[0]} failed")
        peak = max(peak, usage.ru_maxrss)
    return Cost(time.perf_counter() - start, peak / 1024)


def compare(task: str, ours: list[Command], theirs: list[Command], rounds: int) -> list[object]:
    own, peer = zip(*((cost(ours), cost(theirs)) for _ in range(rounds)), strict=True)
    seconds = [[each.seconds for each in costs] for costs in (peer, own)]
    medians = [f"{statistics.median(column):.2f}" for column in seconds]
    return [task, *medians, Ratio.of(*seconds), f"{peer[0].megabytes:.0f}", f"{own[0].megabytes:.0f}"]


def measure(folder: Path, rounds: int) -> None:
    """Prints a row for each task, how cost grows with the input, and what -O3 takes for one kernel."""
    large, small, out = folder / "large.mlir", folder / "small.mlir", folder / "out"
    large.write_text(module(KERNELS))
    small.write_text(module(KERNELS // 10))

    def optimizers(task: str, flags: list[str]) -> list[object]:
        arguments: Command = [large, *flags, "-o", out]
        return compare(task, [[TERRACE, "opt", *arguments]], [["mlir-opt-22", *arguments]], rounds)

    def to_object(source: Path) -> list[Command]:
        return [[TERRACE, "compile", source, "-O2", "--cpu", "native", "--emit", "obj", "-o", out]]

    lowered, bitcode = folder / "lowered.mlir", folder / "lowered.ll"
    through_llvm: list[Command] = [
        ["mlir-opt-22", small, *LOWERING, "--convert-to-llvm", "--reconcile-unrealized-casts", "-o", lowered],
        ["mlir-translate-22", "--mlir-to-llvmir", lowered, "-o", bitcode],
        ["clang-22", "-O2", "-march=native", "-w", "-c", bitcode, "-o", out],
    ]
    rows = [
        optimizers(f"parse, verify and print {large.stat().st_size / 1e6:.1f} MB", []),
        optimizers("and clean up and lower", LOWERING),
        compare(f"-O2 to an object, {KERNELS // 10} kernels", to_object(small), through_llvm, rounds),
    ]
    print_table(["Task", "Peer, seconds", "Terrace, seconds", "Times as fast", "Peer, MB", "Terrace, MB"], rows)

    tenth, whole = zip(*((cost(to_object(small)), cost(to_object(large))) for _ in range(rounds)), strict=True)
    slowdown = Ratio.of([each.seconds for each in whole], [each.seconds for each in tenth])
    growth = whole[0].megabytes / tenth[0].megabytes
    print(f"\nAt -O2, ten times the input takes {slowdown} times the time and {growth:.1f} times the memory.")
    flags: Command = ["-O3", "--cpu=native", "--fp-contract", "-I", BENCH / "kernels/support", "-o", out]
    seconds = [cost([[TERRACE, "compile", path, *flags]]).seconds for path in BENCH.glob("kernels/sources/*.c")]
    print(
        f"At -O3, a C kernel takes {statistics.median(seconds):.2f} s in the median and {max(seconds):.2f} s at worst."
    )
