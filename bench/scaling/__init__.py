"""How the compiler's time grows up to functions of 100,000 ops or 20,000 blocks, on the shapes of the scaling test."""

import re
import time
from pathlib import Path

from harness import BENCH, TERRACE, print_table, run

SHAPES: Path = BENCH.parent / "tests/scaling/shapes"
GROWTH: int = 4
FLAGS: list[str] = ["-O0", "-O2", "-O3", "-O2 --target hexagon"]


def expand(shape: str, reduction: int) -> str:
    """The shape's text at a part of its full size."""
    count = int(re.findall(r"// FULL SIZE: (\d+)", shape)[0]) // reduction

    def repeat(part: re.Match[str]) -> str:
        return "".join(part[1].replace("$i", str(i)).replace("$j", str(i + 1)) for i in range(count))

    return re.sub(r"// REPEAT\n(.*?)// END\n", repeat, shape, flags=re.DOTALL).replace("$n", str(count))


def seconds(source: Path, flags: str) -> float:
    cpu = [] if "hexagon" in flags else ["--cpu", "native"]
    start = time.perf_counter()
    run(TERRACE, "compile", source, *flags.split(), *cpu, "-o", source.with_suffix(".o"))
    return time.perf_counter() - start


def measure(folder: Path, rounds: int) -> None:
    """Prints the seconds to an object at full size, and how many times those of a quarter of the size they are."""
    small, large, rows = folder / "small.mlir", folder / "large.mlir", []
    for path in sorted(SHAPES.glob("*.mlir")):
        small.write_text(expand(path.read_text(), GROWTH))
        large.write_text(expand(path.read_text(), 1))
        row = [path.stem]
        for flags in FLAGS:
            part, whole = (min(seconds(source, flags) for _ in range(rounds)) for source in (small, large))
            row.append(f"{whole:.2f} ({whole / part:.1f})")
        rows.append(row)
    print(f"Seconds at full size, and their growth for {GROWTH} times the input:\n")
    print_table(["Shape", *FLAGS], rows)
