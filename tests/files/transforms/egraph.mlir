// RUN: terrace opt %s --egraph --canonicalize

// A branch on a compare of an extended, negated compare tests the values themselves.
// CHECK-LABEL: @fused
// CHECK-NOT: arith.{{xori|extui|cmpi}}
// CHECK: cfg.cmpi_br sge, %arg0, %arg1
// RESULT: 2
// RESULT: 1
func.func @fused(%a: i32, %b: i32) -> i32 {
  %true = arith.constant true
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %less = arith.cmpi slt, %a, %b : i32
  %same = arith.cmpi eq, %less, %true : i1
  %not = arith.xori %same, %true : i1
  %wide = arith.extui %not : i1 to i32
  cfg.cmpi_br ne, %wide, %c0 : i32, ^yes, ^no
^yes:
  return %c1 : i32
^no:
  return %c2 : i32
}
func.func @main() -> (i32, i32) {
  %a = arith.constant -3 : i32
  %b = arith.constant 4 : i32
  %x = call @fused(%a, %b) : (i32, i32) -> i32
  %y = call @fused(%b, %a) : (i32, i32) -> i32
  return %x, %y : i32, i32
}

// -----

// Three-way compares by selects and by subtraction leave nothing behind, though each has several uses.
// CHECK-LABEL: @three_way
// CHECK-NEXT: arith.cmpi slt, %arg0, %arg1
// CHECK-NEXT: arith.cmpi eq, %arg0, %arg1
// CHECK-NEXT: arith.cmpi sge, %arg0, %arg1
// CHECK-NEXT: arith.cmpi sle, %arg0, %arg1
// CHECK-NEXT: return
// RESULT: 0
// RESULT: 1
// RESULT: 0
// RESULT: 1
func.func @three_way(%a: i64, %b: i64) -> (i1, i1, i1, i1) {
  %minus = arith.constant -1 : i32
  %zero = arith.constant 0 : i32
  %plus = arith.constant 1 : i32
  %less = arith.cmpi slt, %a, %b : i64
  %greater = arith.cmpi sgt, %a, %b : i64
  %rest = arith.select %greater, %plus, %zero : i32
  %order = arith.select %less, %minus, %rest : i32
  %equal = arith.cmpi eq, %order, %zero : i32
  %below = arith.cmpi slt, %order, %zero : i32
  %up = arith.extui %greater : i1 to i32
  %down = arith.extui %less : i1 to i32
  %sign = arith.subi %up, %down : i32
  %not_below = arith.cmpi sge, %sign, %zero : i32
  %mirrored = arith.cmpi eq, %b, %a : i64
  %at_most = arith.ori %less, %mirrored : i1
  return %equal, %below, %not_below, %at_most : i1, i1, i1, i1
}
func.func @main() -> (i1, i1, i1, i1) {
  %a = arith.constant -3 : i64
  %b = arith.constant 4 : i64
  %r:4 = call @three_way(%a, %b) : (i64, i64) -> (i1, i1, i1, i1)
  return %r#0, %r#1, %r#2, %r#3 : i1, i1, i1, i1
}

// -----

// A range holds only where its test dominates, and a sum that may wrap proves nothing.
// CHECK-LABEL: @ranges
// CHECK: arith.cmpi slt, %arg0, %{{[0-9]+}}
// CHECK: arith.divui
// CHECK: arith.divsi
// RESULT: -3
// RESULT: 1
// RESULT: 306783378
// RESULT: 0
func.func @ranges(%x: i32) -> (i32, i1) {
  %c0 = arith.constant 0 : i32
  %c7 = arith.constant 7 : i32
  %sum = arith.addi %x, %c7 : i32
  %grows = arith.cmpi slt, %x, %sum : i32
  %natural = arith.cmpi sge, %x, %c0 : i32
  cf.cond_br %natural, ^yes, ^no
^yes:
  %a = arith.divsi %x, %c7 : i32
  return %a, %grows : i32, i1
^no:
  %b = arith.divsi %x, %c7 : i32
  return %b, %grows : i32, i1
}
func.func @main() -> (i32, i1, i32, i1) {
  %small = arith.constant -22 : i32
  %large = arith.constant 2147483647 : i32
  %a:2 = call @ranges(%small) : (i32) -> (i32, i1)
  %b:2 = call @ranges(%large) : (i32) -> (i32, i1)
  return %a#0, %a#1, %b#0, %b#1 : i32, i1, i32, i1
}

// -----

// The guard of a tile's loop.
// CHECK-LABEL: @guard
// CHECK-NEXT: %true = arith.constant true
// CHECK-NEXT: return %true
func.func @guard(%start: i32) -> i1 {
  %c31 = arith.constant 31 : index
  %x = arith.index_cast %start : i32 to index
  %end = arith.addi %x, %c31 : index
  %runs = arith.cmpi slt, %x, %end : index
  return %runs : i1
}

// -----

// RUN: terrace opt %s --egraph --remarks 2>&1 >/dev/null
// RUN: terrace opt %s --egraph=max-nodes=1 --remarks 2>&1 >/dev/null | FileCheck %s --check-prefix=LIMIT
// CHECK: remark: rewrote 'arith.subi' by subtract-addend
// LIMIT: remark: stopped rewriting this op: its e-graph is at its limit
func.func @named(%x: i8, %y: i8) -> i8 {
  %sum = arith.addi %y, %x : i8
  %back = arith.subi %sum, %y : i8
  return %back : i8
}
