"""The C kernels of `sources/` under Terrace, gcc, clang and Polly, on one thread and on two."""

import os
import statistics
from pathlib import Path

from harness import BENCH, TERRACE, Ratio, print_table, run

from .chart import draw

SUPPORT: Path = BENCH / "kernels/support"
FLAGS: list[str] = ["-O3", "-march=native", "-ffp-contract=fast"]
# The first is the one that the others are compared with, in speed and in results.
COMPILERS: dict[str, list[str | Path]] = {
    "gcc": ["gcc"],
    "clang": ["clang-22"],
    "Polly": ["clang-22", "-mllvm", "-polly"],
    "Terrace": [TERRACE, "cc", "--strict"],
    "Terrace, 2 threads": [TERRACE, "cc", "--strict", "--parallel"],
}
# Shorter kernels are left out of the mean of what the second thread gains.
LONG_SECONDS: float = 0.1


def time_kernel(source: Path, main: Path, folder: Path, rounds: int) -> dict[str, list[float]]:
    """The seconds that each compiler's program takes in each round. The first round also checks the results."""
    programs = {name: folder / f"{source.stem}-{index}" for index, name in enumerate(COMPILERS)}
    for name, program in programs.items():
        run(*COMPILERS[name], *FLAGS, "-I", SUPPORT, source, main, "-lm", "-o", program)
    results = folder / "results"
    seconds = {name: [float(run(program, results))] for name, program in programs.items()}
    results.unlink()
    for _ in range(rounds - 1):
        for name, program in programs.items():
            seconds[name].append(float(run(program)))
    return seconds


def measure(folder: Path, rounds: int) -> None:
    """Prints each kernel's speed-ups over gcc, and draws them in the file that CHART names, if it is set."""
    os.environ["OMP_NUM_THREADS"] = "2"
    main = folder / "main.o"
    run("gcc", "-O2", "-c", SUPPORT / "main.c", "-o", main)
    sources = sorted((BENCH / "kernels/sources").glob("*.c"))
    seconds = {source.stem: time_kernel(source, main, folder, rounds) for source in sources}
    baseline, *others = COMPILERS
    ratios = {kernel: [Ratio.of(times[baseline], times[name]) for name in others] for kernel, times in seconds.items()}

    rows = [[kernel, f"{statistics.median(seconds[kernel][baseline]):.3f}", *row] for kernel, row in ratios.items()]
    means = [
        statistics.geometric_mean(ratio.median for ratio in column) for column in zip(*ratios.values(), strict=True)
    ]
    rows.append(["geometric mean", "", *(f"{mean:.2f}" for mean in means)])
    print_table(["Kernel", f"{baseline}, seconds", *others], rows)

    one, two = others[-2:]
    long = [times for times in seconds.values() if statistics.median(times[one]) > LONG_SECONDS]
    if long:
        gain = statistics.geometric_mean(Ratio.of(times[one], times[two]).median for times in long)
        print(
            f"\nTwo threads are {gain:.2f} times as fast as one, over the {len(long)} kernels above {LONG_SECONDS} s."
        )
    if "CHART" in os.environ:
        medians = {kernel: [ratio.median for ratio in row] for kernel, row in ratios.items()}
        Path(os.environ["CHART"]).write_text(draw(others, medians))
