"""Matrix products as plain i, j, k nests in C, beside OpenBLAS on one thread."""

import os
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from harness import BENCH, TERRACE, Ratio, print_table, run

SOURCES: Path = BENCH / "matmul"
MARCH: str = os.environ.get("MARCH", "native")
# Only the cases whose name, such as `float 250x250x250 flat`, has a match are run.
CASES: str = os.environ.get("CASES", "")
TYPES: list[str] = ["float", "double"]


@dataclass(frozen=True)
class Shape:
    """The rows and columns of the result, and the length of each sum."""

    m: int
    n: int
    k: int

    def __str__(self) -> str:
        return f"{self.m}x{self.n}x{self.k}"


@dataclass(frozen=True)
class Form:
    """A way to write the nest, by the macros of `matmul.c`."""

    name: str
    macros: tuple[str, ...]
    has_constant_sizes: bool = False


SHAPES: list[Shape] = [Shape(side, side, side) for side in [250, 511, 1024, 1200]] + [
    Shape(2000, 2000, 64),
    Shape(64, 2000, 2000),
    Shape(2000, 64, 2000),
    Shape(128, 768, 3072),
    Shape(16, 1000, 1000),
    Shape(333, 777, 555),
]
FORMS: list[Form] = [
    Form("constant", (), has_constant_sizes=True),
    Form("flat", ("FLAT",)),
    Form("local", ("LOCAL",)),
    Form("transposed", ("FLAT", "LOCAL", "TRANSPOSED")),
]


def choose_kernels() -> str:
    """Names OpenBLAS's kernels for the same vectors, since it falls back to SSE on a processor that it does not know."""
    macros = run("gcc", f"-march={MARCH}", "-dM", "-E", "-x", "c", os.devnull)
    kernels = "SkylakeX" if "__AVX512F__" in macros else "Haswell" if "__AVX2__" in macros else "Nehalem"
    os.environ.update(OPENBLAS_CORETYPE=kernels, OPENBLAS_NUM_THREADS="1")
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    return kernels


def build(folder: Path, real: str, form: Form, shape: Shape) -> Path:
    """The program for one case. Shapes share it unless the sizes are constant."""
    macros = [f"REAL={real}", *form.macros]
    if form.has_constant_sizes:
        macros += [f"SIZE_M={shape.m}", f"SIZE_N={shape.n}", f"SIZE_K={shape.k}"]
    program = folder / "-".join(macros)
    if not program.exists():
        flags = ["-O3", f"-march={MARCH}", "-ffp-contract=fast", *(f"-D{macro}" for macro in macros)]
        run(TERRACE, "cc", "--strict", *flags, SOURCES / "matmul.c", SOURCES / "main.c", "-lopenblas", "-o", program)
    return program


def time_case(program: Path, shape: Shape, rounds: int) -> tuple[float, Ratio]:
    """OpenBLAS's GFLOP/s, and Terrace's speed over it. The program checks the results."""
    output = run(program, str(shape.m), str(shape.n), str(shape.k), str(rounds))
    times = [[float(word) for word in line.split()] for line in output.splitlines()]
    peer_seconds, seconds = zip(*times, strict=True)
    rate = 2 * shape.m * shape.n * shape.k / statistics.median(peer_seconds) / 1e9
    return rate, Ratio.of(peer_seconds, seconds)


def measure(folder: Path, rounds: int) -> None:
    """Prints a row for each type and shape, with Terrace's speed over OpenBLAS's in each form."""
    kernels = choose_kernels()
    rows: list[list[str]] = []
    gains: list[float] = []
    for real in TYPES:
        for shape in SHAPES:
            outcomes = {
                form: time_case(build(folder, real, form, shape), shape, rounds)
                for form in FORMS
                if re.search(CASES, f"{real} {shape} {form.name}")
            }
            if not outcomes:
                continue
            rate = statistics.median(rate for rate, _ in outcomes.values())
            cells = [f"{outcomes[form][1].median:.2f}" if form in outcomes else "" for form in FORMS]
            rows.append([real, str(shape), f"{rate:.0f}", *cells])
            gains += [ratio.median for _, ratio in outcomes.values()]
    print_table(["Type", "m x n x k", "OpenBLAS, GFLOP/s", *(form.name for form in FORMS)], rows)
    if gains:
        print(f"\nOver its {kernels} kernels: mean {statistics.geometric_mean(gains):.2f}, worst {min(gains):.2f}")
