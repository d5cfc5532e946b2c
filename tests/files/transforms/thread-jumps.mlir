// RUN: terrace opt %s --thread-jumps

// A three-way compare feeds a chain of tests.
// CHECK-LABEL: @chain
// CHECK-NOT: : i8
// CHECK-COUNT-2: arith.cmpi
// CHECK-NOT: arith.cmpi
// CHECK-LABEL: @main
// RESULT: 1
// RESULT: 4
// RESULT: 2
func.func @chain(%a: i32, %b: i32) -> i32 {
  %minus = arith.constant -1 : i8
  %zero = arith.constant 0 : i8
  %plus = arith.constant 1 : i8
  %less = arith.cmpi slt, %a, %b : i32
  cf.cond_br %less, ^order(%minus : i8), ^rest
^rest:
  %greater = arith.cmpi sgt, %a, %b : i32
  cf.cond_br %greater, ^order(%plus : i8), ^order(%zero : i8)
^order(%order: i8):
  %sum = arith.addi %a, %b : i32
  %equal = arith.cmpi eq, %order, %zero : i8
  cf.cond_br %equal, ^done(%sum : i32), ^differs
^differs:
  %below = arith.cmpi slt, %order, %zero : i8
  cf.cond_br %below, ^done(%a : i32), ^above
^above:
  %back = arith.subi %sum, %b : i32
  cf.br ^done(%back : i32)
^done(%result: i32):
  return %result : i32
}
func.func @main() -> (i32, i32, i32) {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %a = call @chain(%c1, %c2) : (i32, i32) -> i32
  %b = call @chain(%c2, %c2) : (i32, i32) -> i32
  %c = call @chain(%c2, %c1) : (i32, i32) -> i32
  return %a, %b, %c : i32, i32, i32
}

// -----

// One edge into a switch is constant. The argument is used again in a loop and a region after the paths have met.
// CHECK-LABEL: @switch
// CHECK: cf.cond_br %arg0, ^[[TWO:bb[0-9]+]]
// CHECK: cf.switch %arg1
// RESULT: 22
// RESULT: 9
func.func @switch(%flag: i1, %x: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c9 = arith.constant 9 : i32
  %c20 = arith.constant 20 : i32
  cf.cond_br %flag, ^choose(%c2 : i32), ^choose(%x : i32)
^choose(%case: i32):
  cf.switch %case : i32, [default: ^loop(%c1 : i32), 2: ^loop(%c20 : i32)]
^loop(%total: i32):
  %next = scf.execute_region -> i32 {
    %sum = arith.addi %total, %case : i32
    scf.yield %sum : i32
  }
  %more = arith.cmpi slt, %next, %c9 : i32
  cf.cond_br %more, ^loop(%next : i32), ^done
^done:
  return %next : i32
}
func.func @main() -> (i32, i32) {
  %true = arith.constant true
  %false = arith.constant false
  %c4 = arith.constant 4 : i32
  %a = call @switch(%true, %c4) : (i1, i32) -> i32
  %b = call @switch(%false, %c4) : (i1, i32) -> i32
  return %a, %b : i32, i32
}
