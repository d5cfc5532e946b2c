"""Loads a C kernel, tries three schedules, and checks and times each against NumPy."""

from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np

import terrace

[region] = terrace.load(Path(__file__).with_name("gemm.c")).regions()
swapped = region.original.transform("interchange(1, 2)")
a, b = np.random.default_rng(0).random((2, 400, 400))
print(f"{min(repeat(lambda: a @ b, number=1)) * 1e3:7.2f} ms  NumPy")
for schedule in region.schedule("feautrier"), swapped, swapped.transform("tile(0, 1, 2, by=64)"):
    c = np.zeros_like(a)
    call = partial(schedule.apply().compile(), n=len(a), alpha=1.0, C=c, A=a, B=b)
    call()
    np.testing.assert_allclose(c, a @ b)
    print(f"{min(repeat(call, number=1)) * 1e3:7.2f} ms  {schedule!r}")
