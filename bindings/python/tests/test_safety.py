"""No use of the IR API crashes, or reaches IR that it should not."""

import contextlib
import pickle
import random
import threading

import pytest

import terrace
from terrace import Attr, Builder, StaleHandleError


def test_an_erased_op_stays_erased(square):
    function = square["square"]
    dead = Builder(function.body).constant(5, "i32").op
    value, build = dead.result, Builder.before(dead)
    dead.erase()
    fresh = [Builder(function.body).constant(n, "i32").op for n in range(100)]
    assert dead not in fresh and repr(dead) == "<stale Op>"
    uses = [
        lambda: dead.name,
        lambda: str(dead),
        dead.erase,
        lambda: value.type,
        lambda: build.constant(1, "i32"),
        lambda: fresh[0].replace_with(value),
        lambda: fresh[0].move_after(dead),
        lambda: Builder(function.body).create("arith.addi", [value, value]),
        lambda: Builder(function.body).clone(dead),
    ]
    for use in uses:
        with pytest.raises(StaleHandleError, match="erased"):
            use()


@pytest.mark.parametrize("outer", ["affine.for", "func.func"])
def test_what_an_erased_op_held_is_stale(stencil, outer):
    add = next(stencil.walk("arith.addf"))
    block, counter = add.block, add.block.args[0]
    next(stencil.walk(outer)).erase()
    for use in lambda: add.name, lambda: block.ops, lambda: counter.users:
        with pytest.raises(StaleHandleError):
            use()


def test_a_pipeline_ends_handles_unless_it_fails(square):
    op, walk = square["square"], square.walk()
    with pytest.raises(terrace.Error):
        square.run("canonicalize,nonsense")
    assert op.name == "func.func"
    square.run("canonicalize")
    for use in lambda: op.name, lambda: next(walk):
        with pytest.raises(StaleHandleError, match="a pipeline has run"):
            use()
    assert op != square["square"]


def test_handles_stay_in_their_function(square):
    twin = Builder(square.body).clone(square["square"])
    product = next(square.walk("arith.muli"))
    for other, what in (twin, "function"), (square.copy().body.ops[0], "module"):
        [x] = other.body.args
        uses = [
            lambda x=x: product.set_operand(0, x),
            lambda x=x: product.replace_with(x),
            lambda x=x: product.result.replace_uses(x),
            lambda x=x: product.move_before(x.users[0]),
            lambda x=x: Builder.before(product).create("cf.br", successors=[x.block]),
            lambda x=x: Builder.before(product).parse("arith.addi %x, %x : i32", x=x),
        ]
        for use in uses:
            with pytest.raises(ValueError, match=f"belongs to another {what}"):
                use()


def test_what_is_in_use_is_not_erased(stencil):
    add, outer = next(stencil.walk("arith.addf")), next(stencil.walk("affine.for"))
    with pytest.raises(terrace.Error, match="in use"):
        add.erase()
    Builder.after(outer).create("arith.negf", add.results)
    for erase in outer.erase, outer.body.erase:
        with pytest.raises(terrace.Error, match="in use"):
            erase()
    with pytest.raises(terrace.Error, match="a value that it defines"):
        add.replace_with(add.result)
    with pytest.raises(ValueError, match="into itself"):
        outer.move_before(add)
    with pytest.raises(ValueError, match="in no block"):
        stencil.op.erase()


@pytest.mark.parametrize("name", ["scf.execute_region", "builtin.module"])
def test_regions_nest_only_so_deep(name):
    module = terrace.Module()
    block = module.body
    with pytest.raises(ValueError, match="deeper than the limit"):
        for _ in range(1000):
            block = Builder(block).create(name).add_block()
    assert str(module).count(name.removeprefix("builtin.")) >= 255
    with pytest.raises(ValueError, match="deeper than the limit"):
        Builder(block).clone(module.body.ops[0])
    with contextlib.suppress(terrace.Error):
        module.run("canonicalize")


def test_attributes_nest_only_so_deep(square):
    attrs, endless = square.op.attrs, []
    endless.append(endless)
    with pytest.raises(ValueError, match="deeper than the limit"):
        attrs["my.a"] = endless
    attrs["my.a"] = Attr("unit")
    with pytest.raises(terrace.Error, match="deeper than the limit"):
        for _ in range(1000):
            attrs["my.a"] = [attrs["my.a"]]


def test_types_nest_only_so_deep():
    build, ty = Builder(terrace.Module().body), "i32"
    with pytest.raises(terrace.Error, match="deeper than the limit"):
        for _ in range(1000):
            ty = build.function("f", [ty]).attrs["function_type"].value


def test_invalid_ir_prints_but_does_not_run(square):
    Builder(square["square"].body).create("arith.addi", results=["f32"])
    assert '"arith.addi"() : () -> f32' in str(square)
    uses = [square.verify, square.compile, square.regions, lambda: square.run("cse"), lambda: pickle.dumps(square)]
    for use in [*uses, lambda: square.interpret("square", 1)]:
        with pytest.raises(terrace.Error, match=r"test_safety.py:\d+:1: error: 'arith.addi' op needs 2 operands"):
            use()


PROGRAM = """
memref.global @g : memref<4xi32> = dense<1>
func.func @f(%n: i32) -> i32 {
  %g = memref.get_global @g : memref<4xi32>
  %sum = affine.for %i = 0 to 4 iter_args(%s = %n) -> i32 {
    %x = affine.load %g[%i] : memref<4xi32>
    %is = arith.cmpi slt, %x, %n : i32
    %y = scf.if %is -> i32 { scf.yield %x : i32 } else { scf.yield %s : i32 }
    affine.yield %y : i32
  }
  %small = arith.cmpi slt, %sum, %n : i32
  cf.cond_br %small, ^a(%sum : i32), ^b
^a(%v: i32):
  %w = func.call @h(%v) : (i32) -> i32
  return %w : i32
^b:
  cf.br ^a(%n : i32)
}
func.func private @h(%x: i32) -> i32 { return %x : i32 }
"""
NAMES = """affine.for affine.if affine.load affine.parallel affine.yield arith.addi arith.constant builtin.module cf.br
cf.cond_br cf.switch func.call func.func func.return memref.alloc memref.global memref.subview scf.for scf.if scf.while
scf.yield my.op""".split()
TYPES = ["i1", "i32", "index", "f64", "memref<4xi32>", "() -> ()"]


def edit_at_random(module, choose):
    ops = [module.op, *module.walk()]
    op = choose.choice(ops)
    near = [*op.parent.walk(), op.parent] if op.parent else ops
    blocks = [block for it in near for region in it.regions for block in region] or [module.body]
    values = [value for it in near for value in it.results] + [arg for block in blocks for arg in block.args]
    pick = choose.choice

    def some(things):
        return [pick(things) for _ in range(choose.randrange(3))]

    edits = [
        op.erase,
        lambda: op.replace_with(*(pick(values) for _ in op.results)),
        lambda: op.set_operand(choose.randrange(3), pick(values)),
        lambda: op.move_before(pick(near)),
        lambda: op.add_block(some(TYPES)),
        lambda: op.attrs.pop(pick(list(op.attrs))),
        lambda: op.attrs.update({pick(list(op.attrs)): pick([a for it in ops for a in it.attrs.values()])}),
        lambda: pick(blocks).erase(),
        lambda: pick(blocks).add_argument(pick(TYPES)),
        lambda: setattr(pick(values), "type", pick(TYPES)),
        lambda: Builder(pick(blocks)).clone(op),
        lambda: Builder.before(op).create(pick(NAMES), some(values), some(TYPES)),
        lambda: Builder.after(op).create(pick(NAMES), some(values), regions=choose.randrange(3)),
        lambda: Builder(pick(blocks)).create(pick(NAMES), successors=[(it, some(values)) for it in some(blocks)]),
    ]
    pick(edits)()


def test_random_edits_raise_only_ordinary_errors():
    context, outcomes = terrace.Context(allow_unregistered=True), set()
    for seed in range(400):
        module, choose = terrace.parse(PROGRAM, context), random.Random(seed)
        for _ in range(8):
            for step in edit_at_random, lambda module, _: str(module), lambda module, _: module.compile("f"):
                try:
                    outcomes.add(type(step(module, choose)))
                except (terrace.Error, ValueError, IndexError) as error:
                    assert "bug in the compiler" not in str(error) and "crashed" not in str(error), (seed, str(module))
                    outcomes.add(type(error))
    assert {terrace.Kernel, terrace.Error, ValueError} <= outcomes


def test_threads_share_a_module(square):
    def add(count):
        for n in range(count):
            Builder.before(end).constant(n, "i32")
            square.verify()

    end = next(square.walk("func.return"))
    threads = [threading.Thread(target=add, args=(50,)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(list(square.walk("arith.constant"))) == 201
