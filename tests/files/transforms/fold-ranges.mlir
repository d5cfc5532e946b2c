// RUN: terrace opt %s --fold-ranges

// CHECK-LABEL: @sum
// CHECK-NOT: "counter"
// CHECK-NOT: "masked"
// CHECK: "next"
// CHECK-NOT: "again"
// RESULT: 6
func.func @sum(%n: index, %bits: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  cf.br ^loop(%c0, %c0 : index, index)
^loop(%i: index, %total: index):
  %more = arith.cmpi slt, %i, %n : index
  cf.cond_br %more, ^body, ^done
^body:
  %inside = arith.cmpi ult, %i, %n : index
  cf.assert %inside, "counter"
  %low = arith.andi %bits, %c7 : index
  %small = arith.cmpi ule, %low, %c7 : index
  cf.assert %small, "masked"
  %next = arith.addi %i, %c1 : index
  %fits = arith.cmpi ult, %next, %bits : index
  cf.assert %fits, "next"
  %still = arith.cmpi ugt, %bits, %next : index
  cf.assert %still, "again"
  %sum = arith.addi %total, %i : index
  cf.br ^loop(%next, %sum : index, index)
^done:
  return %total : index
}
func.func @main() -> index {
  %c4 = arith.constant 4 : index
  %c9 = arith.constant 9 : index
  %sum = call @sum(%c4, %c9) : (index, index) -> index
  return %sum : index
}

// -----

// A counter that wraps does not stay positive, and a signed order says nothing of the unsigned one.
// RESULT: -126
// RESULT: 0
func.func @main() -> (i8, i1) {
  %c0 = arith.constant 0 : i8
  %c5 = arith.constant 5 : i8
  cf.br ^loop(%c0 : i8)
^loop(%i: i8):
  %next = arith.addi %i, %c5 : i8
  %natural = arith.cmpi sge, %next, %c0 : i8
  cf.cond_br %natural, ^loop(%next : i8), ^wrapped
^wrapped:
  %less = arith.cmpi slt, %next, %i : i8
  cf.assert %less, "signed"
  %below = arith.cmpi ult, %next, %i : i8
  return %next, %below : i8, i1
}

// -----

// CHECK-LABEL: @promised
// CHECK: return %true
func.func @promised(%x: index) -> i1 {
  %c31 = arith.constant 31 : index
  %end = arith.addi %x, %c31 overflow<nsw> : index
  %runs = arith.cmpi slt, %x, %end : index
  return %runs : i1
}
