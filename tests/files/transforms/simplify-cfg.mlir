// RUN: terrace opt %s --simplify-cfg

// The empty block that swaps its arguments is bypassed, and the argument that never changes goes.
// CHECK: ^[[LOOP:bb[0-9]+]](%[[A:[a-z0-9]+]]: i64, %[[B:[a-z0-9]+]]: i64, %{{[a-z0-9]+}}: i64):
// CHECK: cf.cond_br %{{.*}}, ^[[LOOP]](%[[B]], %[[A]],
// RESULT: 3
func.func @main() -> i64 {
  %one = arith.constant 1 : i64
  %four = arith.constant 4 : i64
  cf.br ^loop(%one, %four, %one, %four : i64, i64, i64, i64)
^loop(%a: i64, %b: i64, %i: i64, %n: i64):
  %next = arith.addi %i, %one : i64
  %more = arith.cmpi sle, %next, %n : i64
  cf.cond_br %more, ^swap(%a, %b : i64, i64), ^end
^swap(%x: i64, %y: i64):
  cf.br ^loop(%y, %x, %next, %n : i64, i64, i64, i64)
^end:
  %r = arith.subi %a, %b : i64
  return %r : i64
}
