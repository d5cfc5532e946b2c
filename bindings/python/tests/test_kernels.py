import array
import contextlib
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import terrace


@pytest.fixture(params=["jit", "interpreter"])
def function(request):
    """Makes a callable of the function `f` of some text."""

    def make(text):
        module = terrace.parse(text)
        return module.compile("f") if request.param == "jit" else partial(module.interpret, "f")

    return make


def copier(ty):
    """A function that copies its first matrix to its second."""
    return f"""func.func @f(%from: {ty}, %to: {ty}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %from, %c0 : {ty}
  %n = memref.dim %from, %c1 : {ty}
  affine.for %i = 0 to %m {{
    affine.for %j = 0 to %n {{
      %x = affine.load %from[%i, %j] : {ty}
      affine.store %x, %to[%i, %j] : {ty}
    }}
  }}
  return
}}"""


STRIDED = "memref<?x?xf64, strided<[?, ?], offset: ?>>"


def read_only(a):
    a.flags.writeable = False
    return a


def test_numbers(function):
    types = "i1, i8, i64, index, f32, f64"
    names = ", ".join(f"%{name}" for name in "abcdef")
    typed = ", ".join(f"%{name}: {ty}" for name, ty in zip("abcdef", types.split(", "), strict=True))
    f = function(f"func.func @f({typed}) -> ({types}) {{ return {names} : {types} }}")
    assert f(np.True_, 255, -(2**63), np.int16(4), 0.1, 3) == (True, -1, -(2**63), 4, float(np.float32(0.1)), 3.0)
    with pytest.raises(OverflowError, match="'arg1' of 'f', of type i8, cannot be 256"):
        f(True, 256, 0, 0, 0, 0)
    with pytest.raises(TypeError, match="has to be an integer, not float"):
        f(True, 1.0, 0, 0, 0, 0)
    with pytest.raises(TypeError, match="has to be a number, not str"):
        f(True, 1, 0, 0, 0, "1")


def test_arguments_by_name(gemm):
    kernel, a, c = gemm.compile(), np.eye(2), np.zeros((2, 2))
    assert [(it.name, it.is_written) for it in kernel.parameters if it.type.shape] == [("C", 1), ("A", 0), ("B", 0)]
    assert kernel(2, B=a, A=a, C=c, alpha=3) is None and c.tolist() == [[3, 0], [0, 3]]
    with pytest.raises(TypeError, match=r"gemm\(n, alpha, C, A, B\) needs 'B'"):
        kernel(2, 1, c, a)
    with pytest.raises(TypeError, match="takes 5 arguments, not 6"):
        kernel(2, 1, c, a, a, a)
    with pytest.raises(TypeError, match="got 'n' twice"):
        kernel(2, n=2)
    with pytest.raises(TypeError, match="did you mean 'alpha'"):
        kernel(alpah=2)


@pytest.mark.parametrize(
    "options", [{"level": 0}, {"level": 1}, {"level": 3}, {"level": 3, "parallel": True}, {"fast_math": True}]
)
def test_options(gemm, options):
    a, b, c = np.random.default_rng(0).random((3, 70, 70))
    expected = c + a @ b
    gemm.compile(**options)(70, 1, c, a, b)
    np.testing.assert_allclose(c, expected)


@pytest.mark.parametrize(
    ("element", "dtype"),
    [("i1", bool), ("i8", np.uint8), ("i16", np.int16), ("i32", np.int32), ("index", np.int64), ("f32", np.float32)],
)
def test_dtypes(function, element, dtype):
    source = (np.arange(12) % 5).astype(dtype).reshape(3, 4)
    target = np.zeros_like(source)
    function(copier(f"memref<3x?x{element}>"))(read_only(source), target)
    np.testing.assert_array_equal(target, source)


def test_an_array_is_not_copied():
    module = terrace.parse("""func.func @f(%a: memref<?xf64>) -> index {
  %address = memref.extract_aligned_pointer_as_index %a : memref<?xf64> -> index
  return %address : index
}""")
    a, b = np.zeros(4), array.array("d", [1, 2])
    assert (module.compile()(a), module.compile()(b)) == (a.ctypes.data, b.buffer_info()[0])


def test_views(function):
    f, source, whole = function(copier(STRIDED)), np.arange(12.0).reshape(4, 3), np.zeros((6, 9))
    f(source.T[::-1], whole[1::2, 7::-2])
    expected = np.zeros((6, 9))
    expected[1::2, 7::-2] = source.T[::-1]
    np.testing.assert_array_equal(whole, expected)
    f(np.broadcast_to(5.0, (6, 9)), whole)
    assert (whole == 5).all()


def test_strides_that_are_never_taken_do_not_matter(function):
    f, target = function(copier("memref<?x?xf64>")), np.zeros((1, 3))
    f(np.ones((4, 6))[::4, :3], target)
    f(np.ones((0, 6))[:, ::2], target)
    assert target.tolist() == [[1, 1, 1]]


def test_a_static_offset_and_rank_zero(function):
    f = function("""func.func @f(%a: memref<2xi32, strided<[2], offset: 5>>, %out: memref<i32>) {
  %x = affine.load %a[1] : memref<2xi32, strided<[2], offset: 5>>
  affine.store %x, %out[] : memref<i32>
  return
}""")
    out = np.zeros((), np.int32)
    f(np.arange(4, dtype=np.int32)[::2], out)
    assert out == 2


def test_returned_memrefs_are_new_arrays(function):
    f = function(f"""func.func @f(%a: {STRIDED}) -> (memref<2x3xf64>, i32, memref<2x3xf64>, {STRIDED}) {{
  %new = memref.alloc() {{alignment = 64}} : memref<2x3xf64>
  memref.copy %a, %new : {STRIDED} to memref<2x3xf64>
  %seven = arith.constant 7 : i32
  return %new, %seven, %new, %a : memref<2x3xf64>, i32, memref<2x3xf64>, {STRIDED}
}}""")
    a = read_only(np.arange(6.0).reshape(3, 2).T[::-1])
    first, seven, second, same = f(a)
    first += 1
    assert (seven, (first - 1).tolist(), second.tolist(), same.tolist()) == (7, a.tolist(), a.tolist(), a.tolist())


def test_a_returned_global_is_not_freed(function):
    f = function("""memref.global constant @g : memref<2xi16> = dense<[1, -2]>
func.func @f() -> memref<2xi16> {
  %g = memref.get_global @g : memref<2xi16>
  return %g : memref<2xi16>
}""")
    assert (f().tolist(), f().dtype) == ([1, -2], np.int16)


def test_overlapping_arrays_mean_what_the_loops_say(function):
    a = np.arange(9.0).reshape(1, 9)
    function(copier("memref<?x?xf64>"))(a[:, :-1], a[:, 1:])
    assert not a.any()


GOOD = np.zeros((3, 4))


@pytest.mark.parametrize(
    ("bad", "error", "message"),
    [
        (GOOD.astype(np.float32), TypeError, "has the dtype float32, not float64"),
        (GOOD.astype(np.int64), TypeError, "has the dtype int64, not float64"),
        (GOOD.astype(">f8"), TypeError, "has the dtype '>d'"),
        (GOOD.astype(object), TypeError, "has the dtype 'O'"),
        (GOOD.tolist(), TypeError, "has to be an array of numbers, not list"),
        (np.zeros(12), ValueError, "has 1 dimension, not 2"),
        (np.zeros((4, 4)), ValueError, r"has the shape \(4, 4\), not \(3, \?\)"),
        (
            np.zeros((3, 3)),
            ValueError,
            r"has the shape \(3, 3\), but the access at <string>:9:7 reaches 3 in dimension 1",
        ),
        (np.zeros((4, 3)).T, ValueError, r"has the strides \(8, 24\) in bytes, not \(32, 8\)"),
        (np.zeros((3, 5))[:, :4], ValueError, "contiguous"),
        (np.zeros(97, np.uint8)[1:].view(np.float64).reshape(3, 4), ValueError, "not aligned"),
        (read_only(GOOD.copy()), ValueError, "is read-only, but the function writes to it"),
    ],
)
def test_bad_arrays(function, bad, error, message):
    with pytest.raises(error, match=f"the argument 'arg1' of 'f', of type memref<3x\\?xf64>, .*{message}"):
        function(copier("memref<3x?xf64>"))(GOOD, bad)


STORE = "memref.store %x, %alias[%c0] : memref<?xf64>"


@pytest.mark.parametrize(
    ("body", "written"),
    [
        ("memref.copy %a, %b : memref<?xf64> to memref<?xf64>", "b"),
        ("func.call @set(%b, %a) : (memref<?xf64>, memref<?xf64>) -> ()", "a"),
        (f"%alias = arith.select %which, %a, %b : memref<?xf64>\n {STORE}", "ab"),
        (f"%alias = func.call @same(%b) : (memref<?xf64>) -> memref<?xf64>\n {STORE}", "b"),
        (f"%alias = scf.execute_region -> memref<?xf64> {{ scf.yield %a : memref<?xf64> }}\n {STORE}", "a"),
        (
            f"cf.br ^next(%a, %b : memref<?xf64>, memref<?xf64>)\n^next(%o: memref<?xf64>, %alias: memref<?xf64>):\n {STORE}",
            "b",
        ),
        (f"%o, %alias = memref.distinct_objects %a, %b : memref<?xf64>, memref<?xf64>\n {STORE}", "b"),
        ("%v = memref.cast %a : memref<?xf64> to memref<1xf64>\n affine.store %x, %v[0] : memref<1xf64>", "a"),
    ],
)
def test_what_is_written_is_followed(body, written):
    module = terrace.parse(f"""
func.func private @same(%a: memref<?xf64>) -> memref<?xf64> {{ return %a : memref<?xf64> }}
func.func private @set(%from: memref<?xf64>, %to: memref<?xf64>) {{
  memref.copy %from, %to : memref<?xf64> to memref<?xf64>
  return
}}
func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %which: i1, %x: f64, %c0: index) {{
  {body}
  return
}}""")
    assert [it.is_written for it in module.compile().parameters[:2]] == ["a" in written, "b" in written]


def test_a_size_beyond_the_arrays_is_refused_under_any_schedule(gemm):
    [region] = gemm.regions()
    a, c = read_only(np.ones((5, 5))), np.zeros((5, 5))
    for module in gemm, region.original.transform("tile(0, 1, 2, by=4)", "parallel(0)", "unroll(5, by=2)").apply():
        kernel = module.compile()
        kernel(5, 1, c, a, a)
        with pytest.raises(ValueError, match=r"has the shape \(5, 5\), but the access at .*gemm.c:6:\d+ reaches 5"):
            kernel(6, 1, c, a, a)
    assert (c == 10).all()


@pytest.mark.parametrize(
    ("loops", "least"),
    [
        ("for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) a[i - j] = 1;", 10),
        ("for (int i = 0; i < n; i += 4) a[i] = 1;", 9),
        ("for (int i = n - 1; i >= 0; i--) a[i / 3] = 1;", 4),
        ("for (int i = 0; i < n; i++) if (i < 6) a[i] = 1; else a[i - 3] = 1;", 7),
        ("for (int i = 0; i < n; i++) if (i == 2) a[i] = 1; else a[i % 5] = 1;", 5),
    ],
)
def test_the_check_of_bounds_is_exact(loops, least):
    kernel = terrace.parse_c(f"void f(int n, double *a) {{\n#pragma scop\n{loops}\n#pragma endscop\n}}").compile()
    a = np.zeros(least)
    kernel(10, a)
    assert a[-1] == 1
    with pytest.raises(ValueError, match=f"reaches {least - 1} in dimension 0"):
        kernel(10, a[:-1])


def test_restricted_arrays_may_not_overlap():
    kernel = terrace.parse_c("""void f(int n, double *restrict a, double *restrict b) {
#pragma scop
  for (int i = 0; i < n; i++) a[i] = b[i];
#pragma endscop
}""").compile()
    a = np.arange(8.0)
    with pytest.raises(ValueError, match="'a' .* overlaps 'b'"):
        kernel(4, a[:4], a[3:])
    kernel(4, a[:4], a[4:])
    assert a.tolist() == [4, 5, 6, 7] * 2


def test_the_callers_memory_is_never_freed():
    a = np.ones(1000)
    terrace.parse("func.func @f(%a: memref<?xf64>) { memref.dealloc %a : memref<?xf64>\n return }").compile()(a)
    assert a.sum() == 1000


def test_what_cannot_be_called(square):
    with pytest.raises(terrace.Error, match="did you mean 'square'"):
        square.compile("sqare")
    with pytest.raises(ValueError, match="level"):
        square.compile(level=4)
    with pytest.raises(terrace.Error, match="'tensor<f32>' is no number"):
        terrace.parse("func.func @f(%a: tensor<f32>) { return }").compile()
    with pytest.raises(terrace.Error, match="may return memory of its stack"):
        terrace.parse(
            "func.func @f() -> memref<f32> { %a = memref.alloca() : memref<f32> return %a : memref<f32> }"
        ).compile()
    with pytest.raises(terrace.Error, match="name one of the functions: f, g"):
        terrace.parse("func.func @f() { return }\n func.func @g() { return }").compile()


def test_a_call_does_not_hold_the_gil():
    # The kernel raises one flag and waits for the other, which Python can raise only with the GIL.
    kernel = terrace.parse("""
func.func private @usleep(i32) -> i32
func.func @f(%flags: memref<2xi32>) -> i32 {
  %one = arith.constant 1 : i32
  %pause = arith.constant 1000 : i32
  affine.store %one, %flags[0] : memref<2xi32>
  affine.for %i = 0 to 20000 {
    %answer = affine.load %flags[1] : memref<2xi32>
    %waits = arith.cmpi ne, %answer, %one : i32
    scf.if %waits { func.call @usleep(%pause) : (i32) -> i32 }
  }
  %answer = affine.load %flags[1] : memref<2xi32>
  return %answer : i32
}""").compile(level=0)
    flags, results = np.zeros(2, np.int32), []
    thread = threading.Thread(target=lambda: results.append(kernel(flags)))
    thread.start()
    while not flags[0] and thread.is_alive():
        pass
    flags[1] = 1
    thread.join()
    assert results == [1]


DIVIDE = "func.func @f(%a: i32, %b: i32) -> i32 { %c = arith.divsi %a, %b : i32\n return %c : i32 }"


def test_faults_are_exceptions(function):
    divide = function(DIVIDE)
    with pytest.raises(terrace.Error, match="<string>:1:46: error: .*divides by zero"):
        divide(1, 0)
    assert divide(6, 3) == 2
    endless = function("""func.func @f(%a: i32) -> i32 {
  %b = func.call @f(%a) : (i32) -> i32
  %c = arith.divsi %b, %a : i32
  return %c : i32
}""")
    with pytest.raises(terrace.Error, match="overflows its stack|calls nest"):
        endless(1)


def test_faults_on_several_threads():
    divide = terrace.parse(DIVIDE).compile()

    def attempt(divisor):
        with contextlib.suppress(terrace.Error):
            return divide(6, divisor)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(attempt, [0, 1, 2] * 200)) == [None, 6, 3] * 200


def test_a_fault_within_the_c_library():
    stop = terrace.parse("func.func private @abort()\n func.func @f() { call @abort() : () -> ()\n return }").compile()
    with pytest.raises(terrace.Error, match="<string>:2:19: error: the program was aborted"):
        stop()


def test_fault_handlers_live_with_pythons(tmp_path):
    script = f"""
import faulthandler, os, resource, terrace
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
divide = terrace.parse({DIVIDE!r}).compile()
for change in faulthandler.enable, faulthandler.disable, faulthandler.enable:
    change()
    try:
        divide(1, 0)
    except terrace.Error:
        print("caught", flush=True)
os.abort()
"""
    child = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120, cwd=tmp_path)
    assert (child.stdout.split(), child.returncode) == (["caught"] * 3, -6)
    assert child.stderr.startswith("Fatal Python error: Aborted") and child.stderr.count("Fatal") == 1
