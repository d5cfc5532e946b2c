import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import terrace


def again(thing):
    return pickle.loads(pickle.dumps(thing))


def mark(function, label="here"):
    function.attrs["my.mark"] = label


def test_a_module_keeps_its_locations_and_sources(gemm, square):
    assert again(gemm).to_text(locations=True) == gemm.to_text(locations=True)
    copy = again(square)
    with pytest.raises(terrace.Error, match="square.mlir:2:10: .*\n  %one = arith.constant 1"):
        copy["square"].body.ops[0].erase()
    square.run("optimize{level=2},lower-to-x86")
    assert str(again(square)) == str(square)


def test_a_module_keeps_its_context(shapes):
    shapes.function_pass("mark")(mark)
    module = terrace.parse("func.func @f(%p: !shapes.point) { return }", shapes)
    copy = again(module)
    copy.run("mark")
    assert copy["f"].attrs["my.mark"].value == "here"
    assert copy["f"].body.args[0].type == module["f"].body.args[0].type


def test_regions_and_schedules(gemm):
    [region] = gemm.regions()
    assert (again(region).dependences, again(region).legend) == (region.dependences, region.legend)
    schedule = region.schedule("pluto").transform("tile(0, 1, by=8)", "parallel(0)")
    assert (str(again(schedule)), str(again(schedule).apply())) == (str(schedule), str(schedule.apply()))


def test_small_things(square):
    for thing in terrace.Type("memref<?xf32>"), terrace.Attr("[1, 2.0]"):
        assert again(thing) == thing
    error = again(terrace.IllegalScheduleError("message", "witness"))
    assert (str(error), error.witness) == ("message", "witness")
    with pytest.raises(TypeError, match="cannot pickle"):
        pickle.dumps(square.op)


def checksum(start, steps):
    a, c = np.arange(16.0).reshape(4, 4), np.zeros((4, 4))
    schedule = start.transform(steps)
    schedule.apply().compile()(4, 1, c, a, a)
    return schedule, c.sum()


# The parent has started its threads before it forks, which is what a forked child has to cope with.
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn", None])
def test_a_search_spreads_over_a_pool(gemm, method):
    start, a = gemm.regions()[0].original, np.arange(16.0).reshape(4, 4)
    steps = ["interchange(0, 1)", "tile(0, 1, by=2)"]
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) if method else ThreadPoolExecutor(2) as pool:
        results = list(pool.map(partial(checksum, start), steps, timeout=120))
        with pytest.raises(terrace.IllegalScheduleError) as caught:
            pool.submit(checksum, start, "reverse(2)").result(120)
    assert [(it.map, total) for it, total in results] == [(start.transform(it).map, (a @ a).sum()) for it in steps]
    assert "must run before" in caught.value.witness
