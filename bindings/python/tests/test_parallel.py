import multiprocessing

import numpy as np
import pytest

import terrace

COUNT = 200_000
DIVIDE_ALL = f"""func.func @f(%a: memref<{COUNT}xi32>) {{
  %c = arith.constant 12 : i32
  affine.parallel (%i) = (0) to ({COUNT}) {{
    %x = affine.load %a[%i] : memref<{COUNT}xi32>
    %q = arith.divsi %c, %x : i32
    affine.store %q, %a[%i] : memref<{COUNT}xi32>
  }}
  return
}}"""


@pytest.fixture
def divide_all():
    return terrace.parse(DIVIDE_ALL).compile(parallel=True)


def check(kernel):
    a = np.full(COUNT, 3, np.int32)
    kernel(a)
    assert (a == 4).all()


def test_a_fault_on_any_thread_is_an_exception(divide_all):
    for position in range(0, COUNT, COUNT // 16):
        a = np.ones(COUNT, np.int32)
        a[position] = 0
        with pytest.raises(terrace.Error, match="<string>:5:10: error: .*divides by zero"):
            divide_all(a)
    check(divide_all)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kernel_runs_in_a_forked_child(divide_all):
    check(divide_all)
    child = multiprocessing.get_context("fork").Process(target=check, args=[divide_all], daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
