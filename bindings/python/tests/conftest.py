from pathlib import Path

import pytest

import terrace

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def square():
    return terrace.parse(
        """func.func @square(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %y = arith.muli %x, %x : i32
  %z = arith.muli %y, %one : i32
  return %z : i32
}""",
        name="square.mlir",
    )


@pytest.fixture
def gemm():
    return terrace.load(EXAMPLES / "gemm.c")


@pytest.fixture
def stencil():
    return terrace.parse(
        """func.func @stencil(%a: memref<8x8xf64>) {
  affine.for %i = 1 to 8 {
    affine.for %j = 0 to 7 {
      %x = affine.load %a[%i - 1, %j + 1] : memref<8x8xf64>
      %y = affine.load %a[%i, %j] : memref<8x8xf64>
      %sum = arith.addf %x, %y : f64
      affine.store %sum, %a[%i, %j] : memref<8x8xf64>
    }
  }
  return
}""",
        name="stencil.mlir",
    )


@pytest.fixture
def shapes():
    context = terrace.Context()
    context.load_dialects(
        text="""irdl.dialect @shapes {
  irdl.type @point
  irdl.operation @twice {
    %int = irdl.is i32
    irdl.operands(x: %int)
    irdl.results(y: %int)
  }
}"""
    )
    return context
