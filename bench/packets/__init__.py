"""Packets that small branchy and DSP kernels execute on Hexagon v67, beside the same C under clang."""

import statistics
from collections import Counter
from pathlib import Path

from harness import BENCH, TERRACE, print_table, run

SOURCES: Path = BENCH / "packets"
CLANG: list[str] = [
    *("clang-22", "--target=hexagon-unknown-linux-musl", "-mcpu=hexagonv67"),
    *("-O2", "-G0", "-fno-pic", "-ffreestanding", "-c"),
]
PREFIX: str = "kernel_"


def trace(folder: Path, kernels: Path) -> tuple[str, Counter[str]]:
    """Runs the kernels of an object. Returns their checksums, and the packets that each executed."""
    program, log = folder / "program", folder / "log"
    run("ld.lld-22", "-static", folder / "main.o", kernels, "-o", program)
    checksums = run("qemu-hexagon", "-singlestep", "-d", "exec,nochain", "-D", log, program)
    functions = (line.split()[-1] for line in log.read_text().splitlines())
    return checksums, Counter(name.removeprefix(PREFIX) for name in functions if name.startswith(PREFIX))


def measure(folder: Path, _rounds: int) -> None:
    """Prints a row for each kernel. Counts do not vary, so one round is enough."""
    kernels = folder / "kernels.o"
    run(*CLANG, SOURCES / "main.c", "-o", folder / "main.o")
    run(*CLANG, SOURCES / "kernels.c", "-o", kernels)
    expected, peer = trace(folder, kernels)
    counts = []
    for flags in (["--no-if-convert"], []):
        run(TERRACE, "compile", SOURCES / "kernels.mlir", "--target", "hexagon", "-O2", *flags, "-o", kernels)
        checksums, packets = trace(folder, kernels)
        if checksums != expected:
            raise SystemExit(f"bench: with {flags}, the checksums are\n{checksums}and not\n{expected}")
        counts.append(packets)
    branching, converted = counts
    ratios = [{name: converted[name] / base[name] for name in peer} for base in (branching, peer)]
    rows: list[list[object]] = [
        [name, branching[name], converted[name], peer[name], *(f"{ratio[name]:.2f}" for ratio in ratios)]
        for name in peer
    ]
    rows.append(["geometric mean", "", "", "", *(f"{statistics.geometric_mean(it.values()):.2f}" for it in ratios)])
    print_table(["Kernel", "With branches", "If-converted", "clang -O2", "Times branches", "Times clang"], rows)
