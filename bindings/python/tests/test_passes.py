import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import terrace
from terrace import Builder, StaleHandleError

MANY = "\n".join(f"func.func @f{n}() {{ return }}" for n in range(20))


def test_pipelines_and_remarks(square, stencil):
    square.run("builtin.module(func.func(canonicalize))")
    assert len(list(square.walk("arith.muli"))) == 1
    remarks = []
    stencil.run("affine-schedule{algorithm=original}", on_remark=remarks.append)
    assert remarks[0].startswith("stencil.mlir:2:3: remark: loops left as they are")
    with pytest.raises(terrace.Error, match=r"<pipeline>:1:5: error: there is no pass 'canonicalise'; did you mean"):
        square.run("cse,canonicalise")


def test_a_function_pass_with_options(square):
    seen = []

    @square.context.function_pass("scale")
    def scale(function, by=2, *, is_loud=False, ratio=0.5, label="none"):
        seen.append((function.name, is_loud, ratio, label))
        [end] = function.walk("func.return")
        build = Builder.before(end)
        end.set_operand(0, build.create("arith.muli", [end.operands[0], build.constant(by, "i32")]).result)

    square.run("scale,canonicalize,func.func(scale{by=-5 is-loud ratio=2 label='a b'})")
    assert square.compile()(3) == -90
    assert seen == [("func.func", False, 0.5, "none"), ("func.func", True, 2.0, "a b")]
    with pytest.raises(terrace.Error, match="takes an integer, not 'x'"):
        square.run("scale{by=x}")
    with pytest.raises(terrace.Error, match="no option 'lable'; did you mean 'label'"):
        square.run("scale{lable=x}")


def test_a_module_pass_may_run_pipelines(square):
    @square.context.function_pass("mark")
    def mark(function):
        function.attrs["my.marked"] = True

    @square.context.module_pass("twin")
    def twin(module):
        Builder(module.body).clone(module["square"]).attrs["sym_name"] = "twin"
        module.run("mark,canonicalize")

    square.run("twin,cse")
    assert square["twin"].attrs["my.marked"].value and square.interpret("twin", 4) == 16


def test_bad_passes_are_refused():
    context = terrace.Context()
    with pytest.raises(ValueError, match="'cse' is built in"):
        context.function_pass("cse")(lambda function: None)
    with pytest.raises(ValueError, match="cannot spell"):
        context.function_pass("a b")(lambda function: None)
    with pytest.raises(TypeError, match="'size' needs a default"):
        context.function_pass("mine")(lambda function, size: None)


def test_passes_run_in_order_on_the_calling_thread():
    module, seen = terrace.parse(MANY), []

    @module.context.function_pass("note")
    def note(function):
        seen.append((function.attrs["sym_name"].value, threading.current_thread()))

    module.run("cse,note")
    assert seen == [(f"f{n}", threading.current_thread()) for n in range(20)]


@pytest.mark.parametrize("error", [KeyError("mine"), KeyboardInterrupt()])
def test_an_exception_comes_out_as_itself_and_changes_nothing(error):
    module, calls = terrace.parse(MANY), []
    before = str(module)

    @module.context.function_pass("fail")
    def fail(function):
        calls.append(function)
        function.attrs["my.half"] = "done"
        if len(calls) == 3:
            raise error

    with pytest.raises(type(error)) as caught:
        module.run("fail")
    assert caught.value is error and caught.traceback[-1].name == "fail"
    assert (len(calls), str(module)) == (3, before)


def test_invalid_output_is_blamed_on_its_pass(square):
    square.context.function_pass("behead")(lambda function: function.body.ops[-1].erase())
    with pytest.raises(terrace.Error, match="the pass 'behead' made this IR"):
        square.run("behead,canonicalize")
    square.verify()


def test_nothing_outlives_its_pass(square):
    kept = []
    square.context.function_pass("keep")(lambda function: kept.append(function))
    square.context.module_pass("keep-all")(lambda module: kept.append(module))
    square.run("keep,keep-all")
    function, module = kept
    for use in lambda: function.name, lambda: str(module), lambda: module.run("cse"), module.compile:
        with pytest.raises(StaleHandleError, match="pass that has ended"):
            use()


def test_an_edit_from_outside_a_running_pipeline_is_not_lost(square):
    square.context.function_pass("meddle")(lambda _: square.op.attrs.update({"my.edit": 1}))
    with pytest.raises(terrace.Error, match="changed while a pipeline ran"):
        square.run("meddle")
    assert "my.edit" in square.op.attrs


def test_endless_recursion_is_a_recursion_error(square):
    square.context.module_pass("again")(lambda module: module.run("again"))
    with pytest.raises(RecursionError):
        square.run("again")


def test_threads_run_passes_that_use_the_compiler(square):
    context, barrier = terrace.Context(), threading.Barrier(6, timeout=60)

    @context.function_pass("busy")
    def busy(function):
        barrier.wait()
        function.attrs["my.result"] = square.interpret("square", 7)

    def run(_):
        module = terrace.parse(MANY, context)
        module.run("busy,canonicalize")
        return module["f19"].attrs["my.result"].value

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(run, range(6))) == [49] * 6


def test_a_pass_that_refers_to_its_module_is_collected():
    def make():
        module = terrace.Module()
        module.context.module_pass("cycle")(lambda _: module)
        return weakref.ref(module)

    reference = make()
    gc.collect()
    assert reference() is None


TWICE = 'func.func @f(%x: i32) -> i32 { %y = "shapes.twice"(%x) : (i32) -> i32 \n return %y : i32 }'


def test_dialects_and_rules(shapes, tmp_path):
    with pytest.raises(terrace.Error, match="there is no op 'shapes.twice'"):
        terrace.parse(TWICE)
    with pytest.raises(terrace.Error, match="i64"):
        terrace.parse(TWICE.replace("i32", "i64"), shapes)
    module = terrace.parse(TWICE, shapes)
    with pytest.raises(terrace.Error, match="<string>:1:"):
        shapes.load_rules(text="broken: arith.nothing(x) => x")
    (tmp_path / "my.rules").write_text("pure shapes.twice\nexpand: shapes.twice(x) => arith.addi(x, x)\n")
    shapes.load_rules(tmp_path / "my.rules")
    module.run("egraph")
    assert module.compile()(21) == 42


def test_a_module_gets_the_dialects_that_come_after_it(square):
    text = "irdl.dialect @late { irdl.type @thing \n irdl.operation @nothing }"
    square.context.load_dialects(text=text)
    square.context.load_dialects(text=text)
    Builder(square["square"].body).create("late.nothing")
    Builder(square.body).parse("func.func private @take(!late.thing)")
    square.verify()
    with pytest.raises(terrace.Error, match="'arith', which exists already"):
        square.context.load_dialects(text="irdl.dialect @arith { irdl.type @thing }")
