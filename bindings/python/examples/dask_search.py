"""Searches the loop orders and tile sizes of a C kernel on a local Dask cluster.

Each worker is sent a schedule, and transforms, compiles, checks and times it. Workers that share a processor disturb
each other's times, so the best few are timed again here, one at a time.
"""

from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np
from distributed import Client, LocalCluster

import terrace

SIZE = 256
ORDERS = ["", "interchange(0, 1)", "interchange(1, 2)", "interchange(0, 2) interchange(1, 2)", "reverse(2)"]
TILES = ["", "tile(0, 1, 2, by=64)"]


def measure(schedule: terrace.Schedule) -> float:
    """The seconds that the kernel takes in this order."""
    a, b = np.random.default_rng(0).random((2, SIZE, SIZE))
    c = np.zeros_like(a)
    call = partial(schedule.apply().compile(), n=SIZE, alpha=1.0, C=c, A=a, B=b)
    call()
    np.testing.assert_allclose(c, a @ b)
    return min(repeat(call, number=1, repeat=3))


def attempt(start: terrace.Schedule, steps: str) -> tuple[float, terrace.Schedule] | str:
    """The time and the schedule after `steps`, or else why they are illegal."""
    try:
        schedule = start.transform(steps)
    except terrace.IllegalScheduleError as error:
        return error.witness
    return measure(schedule), schedule


def main() -> None:
    [region] = terrace.load(Path(__file__).with_name("gemm.c")).regions()
    candidates = [f"{order} {tile}" for order in ORDERS for tile in TILES]
    # Even without a dashboard the scheduler serves HTTP, by default on a fixed port.
    cluster = LocalCluster(  # type: ignore[no-untyped-call]
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:  # type: ignore[no-untyped-call]
        outcomes = client.gather(client.map(partial(attempt, region.original), candidates))

    for witness in sorted({outcome for outcome in outcomes if isinstance(outcome, str)}):
        print(f"illegal: {witness}")
    timed = sorted((outcome for outcome in outcomes if not isinstance(outcome, str)), key=lambda outcome: outcome[0])
    for seconds, schedule in timed:
        print(f"{seconds * 1e3:7.2f} ms  {schedule!r}")
    best = min((schedule for _, schedule in timed[:3]), key=measure)
    print(f"best: {best!r}\n{best.loops}")


if __name__ == "__main__":
    main()
