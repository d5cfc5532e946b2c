"""A C region computes what C does, also for arguments that its affine loops are wrong for."""

import numpy as np
import pytest

import terrace


def region(parameters, statements, level=3):
    text = f"void f({parameters}) {{\n#pragma scop\n{statements}\n#pragma endscop\n}}"
    return terrace.parse_c(text).compile(level=level)


def test_division_rounds_towards_zero():
    kernel = region("int n, int k, const int *a, int *b", "for (int i = 0; i < n; i++) b[i] = a[(i + k) / 2];")
    b = np.zeros(3, np.int32)
    kernel(3, -1, np.array([7, 8], np.int32), b)
    assert b.tolist() == [7, 7, 7]


def test_an_unsigned_counter_wraps():
    loop = "for (unsigned char i = from; i != to; i++) a[i] = 1;"
    a = np.zeros(256)
    region("unsigned char from, unsigned char to, double *a", loop)(254, 2, a)
    assert a.nonzero()[0].tolist() == [0, 1, 254, 255]


def test_arrays_may_overlap():
    a = np.zeros(40)
    region("int n, double *a, double *b", "for (int i = 0; i < n; i++) a[i] = b[i] + 1;")(39, a[1:], a[:-1])
    assert a.tolist() == list(range(40))


def test_an_array_starts_where_it_does_in_c():
    loop = "for (int i = 0; i < n; i++) if (use[i]) b[i] = a[i - 2];"
    b = np.zeros(4)
    region("int n, int *use, double *a, double *b", loop)(4, np.array([0, 0, 1, 1], np.int32), np.arange(1.0, 5), b)
    assert b.tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize("counter", ["int", "unsigned long"])
def test_a_flat_subscript_may_leave_its_row(counter):
    loops = f"for ({counter} i = 0; i < 2; i++) for ({counter} j = 0; j < m; j++) a[i * n + j] += 1;"
    kernel = region(f"{counter} n, {counter} m, double *a", loops)
    a = np.zeros((3, 2))
    kernel(2, 4, a)
    assert a.ravel().tolist() == [1, 1, 2, 2, 1, 1]
    a = np.zeros((2, 3))
    kernel(2, 2, a)
    assert a.ravel().tolist() == [1, 1, 1, 1, 0, 0]


def test_the_fallback_is_checked_against_the_bounds():
    loops = "for (int i = 0; i < 2; i++) for (int j = 0; j < m; j++) a[i * n + j] += 1;"
    with pytest.raises(ValueError, match="has the shape"):
        region("int n, int m, double *a", loops)(2, 5, np.zeros((3, 2)))
