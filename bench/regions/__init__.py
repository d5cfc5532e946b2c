"""The time that -O3 takes on one region: on random nests of real sizes, and on convolutions."""

import os
import statistics
import time
from pathlib import Path

from harness import BENCH, TERRACE, print_table, run

SEEDS: str = "0..150"
# The height and width of the output, the size of the filter, and the stride.
CONVOLUTIONS: list[tuple[int, int, int]] = [(56, 1, 1), (56, 3, 1), (28, 3, 2), (14, 5, 1), (112, 7, 2), (7, 3, 1)]


def write_random_programs(folder: Path) -> None:
    """Has the generators of the differential tests write their programs into `folder`."""
    os.environ.update(TERRACE_PROGRAMS=str(folder), TERRACE_SEEDS=SEEDS)
    run(BENCH.parent / "dev", "test", "--quiet", "--test", "differential", "real_sizes")


def convolution(size: int, taps: int, stride: int) -> str:
    """A layer with a bias and a rectifier, for any number of images."""
    side = stride * size + taps
    outputs = f"EACH(b, n) EACH(o, 64) EACH(y, {size}) EACH(x, {size})"
    return f"""#define EACH(i, n) for (int i = 0; i < n; i++)
float in[8][64][{side}][{side}], weight[64][64][{taps}][{taps}], bias[64], out[8][64][{size}][{size}];
void layer(int n) {{
#pragma scop
  {outputs} out[b][o][y][x] = bias[o];
  {outputs} EACH(c, 64) EACH(p, {taps}) EACH(q, {taps})
    out[b][o][y][x] += in[b][c][{stride} * y + p][{stride} * x + q] * weight[o][c][p][q];
  {outputs} out[b][o][y][x] = out[b][o][y][x] > 0 ? out[b][o][y][x] : 0;
#pragma endscop
}}
"""


def seconds(source: Path) -> float:
    start = time.perf_counter()
    run(TERRACE, "compile", source, "-O3", "--cpu", "native", "-o", source.with_suffix(".o"))
    return time.perf_counter() - start


def measure(folder: Path, rounds: int) -> None:
    """Prints the median and the worst time to an object for each kind of program."""
    write_random_programs(folder)
    for size, taps, stride in CONVOLUTIONS:
        (folder / f"convolution-{size}-{taps}-{stride}.c").write_text(convolution(size, taps, stride))
    kinds = {"random affine nests": "nest*.mlir", "random C regions": "region*.c", "convolutions": "convolution*.c"}
    rows = []
    for kind, pattern in kinds.items():
        times = {source.name: min(seconds(source) for _ in range(rounds)) for source in sorted(folder.glob(pattern))}
        worst = max(times, key=times.__getitem__)
        rows.append([kind, len(times), f"{statistics.median(times.values()):.3f}", f"{times[worst]:.3f}", worst])
    print_table(["Programs", "Count", "Median seconds", "Worst seconds", "Worst program"], rows)
