"""What the benchmark suites share: running tools, and summing up their times."""

import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH: Path = Path(__file__).resolve().parent
TERRACE: Path = Path(os.environ.get("TERRACE", BENCH.parent / "target/release/terrace")).resolve()


def run(*command: str | Path) -> str:
    """Runs a command and returns what it prints. A failure ends the benchmark."""
    try:
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench: {error}")


@dataclass(frozen=True)
class Ratio:
    """How many times as fast as a peer something was, over rounds that timed both."""

    median: float
    least: float
    most: float

    @staticmethod
    def of(peer_seconds: Sequence[float], seconds: Sequence[float]) -> "Ratio":
        ratios = [peer / own for peer, own in zip(peer_seconds, seconds, strict=True)]
        return Ratio(statistics.median(ratios), min(ratios), max(ratios))

    def __str__(self) -> str:
        return f"{self.median:.2f} ({self.least:.2f} to {self.most:.2f})"


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints a Markdown table."""
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |")
