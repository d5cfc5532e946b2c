import copy

import numpy as np
import pytest

import terrace
from terrace import Attr, Builder, Type


def test_text_reads_back(square):
    for text in str(square), square.to_text(generic=True), square.to_text(locations=True):
        assert str(terrace.parse(text)) == str(square)
    assert 'loc("square.mlir":3:8)' in square.to_text(locations=True)


def test_errors_show_their_line():
    with pytest.raises(terrace.Error, match=r"bad.mlir:1:6: error: .*did you mean 'arith.addi'\?\n%x = arith.adi"):
        terrace.parse("%x = arith.adi", name="bad.mlir")


def test_files(tmp_path, square):
    path = tmp_path / "é.mlir"
    with pytest.raises(FileNotFoundError):
        terrace.load(path)
    path.write_text(str(square))
    assert terrace.load(path)["square"].location == f"{path}:2:3"
    path.write_bytes(b"ML\xefR\xff")
    with pytest.raises(terrace.Error, match="not UTF-8"):
        terrace.load(path)


def test_unknown_ops_need_permission():
    text = '"my.op"() <{a = 1}> {b} : () -> ()'
    with pytest.raises(terrace.Error, match="allow_unregistered=True"):
        terrace.parse(text)
    [op] = terrace.parse(text, terrace.Context(allow_unregistered=True)).walk()
    assert dict(op.attrs) == {"b": Attr("unit")}


def test_navigation(square):
    function = square["square"]
    one, product, scaled, end = function.body.ops
    assert list(square.walk()) == [function, one, product, scaled, end]
    assert list(function.walk("arith.muli")) == [product, scaled]
    assert (product.parent, function.parent, square.op.parent) == (function, square.op, None)
    assert product.block == function.body == function.regions[0][0] == product.result.block
    [x] = function.body.args
    assert (product.operands, x.users, x.op, x.type) == ((x, x), (product, product), None, Type("i32"))
    assert product.result.op == product
    assert str(product) == "%0 = arith.muli %arg0, %arg0 : i32"
    assert repr(function) == "<Op func.func @square at square.mlir:1:1>"
    assert len({product, scaled.operands[0].op, scaled}) == 2
    assert "square" in square and "cube" not in square


def test_editing(square):
    one, product, scaled, _ = square["square"].body.ops
    one.attrs["value"] = 3
    assert square.interpret("square", 5) == 75
    product.set_operand(-1, one.result)
    assert square.interpret("square", 5) == 45
    scaled.replace_with(product.result)
    assert square.interpret("square", 5) == 15
    negated = Builder.after(product).parse("%0 = arith.constant 0 : i32\n arith.subi %0, %x : i32", x=product.result)
    product.result.replace_uses(negated.result)
    assert square.compile()(5) == -15
    one.move_after(product)
    with pytest.raises(terrace.Error, match="does not dominate"):
        square.verify()
    one.move_before(product)
    square.verify()


def test_a_walk_passes_over_what_is_erased(stencil):
    seen = []
    for op in stencil.walk():
        seen.append(op.name)
        if op.name == "affine.for":
            op.erase()
    assert seen == ["func.func", "affine.for", "func.return"]


@pytest.mark.parametrize("duplicate", [terrace.Module.copy, copy.copy, copy.deepcopy])
def test_copies_are_independent(square, duplicate):
    other = duplicate(square)
    next(other.walk("arith.constant")).attrs["value"] = 2
    assert (square.interpret("square", 3), other.interpret("square", 3)) == (9, 18)


def test_attributes(square):
    attrs = square["square"].attrs
    for value in True, -7, 2.5, "a\n\0é", Type("f32"), [1, ["x"]], {"k": {"j": 1.0}}:
        attrs["my.note"] = value
        assert terrace.parse(str(square))["square"].attrs["my.note"].value == value
    attrs["my.note"] = np.int8(3)
    assert attrs.pop("my.note") == Attr("3 : i64")
    assert set(attrs) == {"sym_name", "function_type"}
    with pytest.raises(KeyError):
        del attrs["my.note"]
    with pytest.raises(TypeError, match="NoneType cannot be an attribute"):
        attrs["my.note"] = None
    with pytest.raises(terrace.Error):
        next(square.walk("arith.constant")).attrs["value"] = 1 << 40
    assert Attr("array<i32: 1, -2>").value == [1, -2]
    assert (Type("memref<4x?xf32>").shape, Type("memref<4x?xf32>").element) == ((4, None), Type("f32"))
    with pytest.raises(terrace.Error, match="expected the end"):
        Type("i32 i32")


def test_building_a_loop():
    module = terrace.Module()
    function = Builder(module.body).function("total", ["memref<?xf64>"], ["f64"])
    [array], build = function.body.args, Builder(function.body)
    zero, one = build.constant(0, "index"), build.constant(1, "index")
    size = build.create("memref.dim", [array, zero]).result
    loop = build.create("scf.for", [zero, size, one, build.constant(0, "f64")], ["f64"])
    counter, so_far = loop.add_block(["index", "f64"]).args
    inner = Builder(loop.body)
    element = inner.create("memref.load", [array, counter]).result
    inner.create("scf.yield", inner.create("arith.addf", [so_far, element]).results)
    build.create("func.return", loop.results)
    assert module.compile()(np.arange(5.0)) == 10
    assert loop.location.startswith(__file__)


def test_building_branches_and_calls(square):
    function = Builder(square.body).function("capped", ["i32"], ["i32"])
    [x], build = function.body.args, Builder(function.body)
    small, done = function.add_block(), function.add_block(["i32"])
    cap = build.create("arith.constant", results=["i32"], attrs={"value": 10}).result
    is_small = build.create("arith.cmpi", [x, cap], attrs={"predicate": "slt"}).result
    branch = build.create("cf.cond_br", [is_small], successors=[small, (done, [cap])])
    call = Builder(small).create("func.call", [x], ["i32"], {"callee": "square"})
    Builder(small).create("cf.br", successors=[(done, call.results)])
    Builder(done).create("func.return", done.args)
    assert branch.successors == (small, done)
    assert [square.compile("capped")(x) for x in (3, 11)] == [9, 10]
    with pytest.raises(terrace.Error, match="branches to the block"):
        small.erase()


def test_building_with_groups_of_operands():
    module = terrace.parse("func.func @fill(%a: memref<?xi64>, %n: index) { return }")
    array, n = module["fill"].body.args
    bounds = {"lowerBoundMap": "affine_map<() -> (1)>", "upperBoundMap": "affine_map<()[n] -> (n)>"}
    loop = Builder(module["fill"].body).create("affine.for", [[], [n]], attrs={**bounds, "step": Attr("2 : index")})
    inner = Builder(loop.add_block(["index"]))
    inner.create("affine.yield")
    inner.parse("affine.store %x, %a[%i] : memref<?xi64>", x=inner.constant(7, "i64"), a=array, i=loop.body.args[0])
    filled = np.zeros(5, np.int64)
    module.compile()(filled, 5)
    assert filled.tolist() == [0, 7, 0, 7, 0]


def test_cloning(square):
    other = terrace.Module()
    Builder(other.body).clone(square["square"]).attrs["sym_name"] = "fourth"
    product = next(other.walk("arith.muli"))
    again = Builder.after(product).clone(product)
    product.result.replace_uses(again.result)
    again.set_operand(0, product.result)
    again.set_operand(1, product.result)
    assert (other.interpret("fourth", 3), square.interpret("square", 3)) == (81, 9)


def test_builders_say_what_is_wrong(square):
    build = Builder(square["square"].body)
    with pytest.raises(ValueError, match="did you mean 'arith.addi'"):
        build.create("arith.adi")
    with pytest.raises(ValueError, match="needs the types of its results"):
        build.create("arith.extsi", square["square"].body.args)
    with pytest.raises(terrace.Error, match="<builder>:1:12"):
        build.parse("arith.addi %a, %a : i32")
    with pytest.raises(ValueError, match="no op"):
        build.parse("")
    with pytest.raises(TypeError):
        build.constant(1.5, "i32")
    square.verify()
