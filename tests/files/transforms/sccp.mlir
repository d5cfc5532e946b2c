// RUN: terrace opt %s --sccp

// The flag changes only on a path that runs only if it has changed.
// CHECK-NOT: arith.muli
// CHECK: return %c1_i64
// RESULT: 1
func.func @main() -> i64 {
  %one = arith.constant 1 : i64
  %ten = arith.constant 10 : i64
  cf.br ^loop(%one, %one : i64, i64)
^loop(%i: i64, %flag: i64):
  %changed = arith.cmpi ne, %flag, %one : i64
  cf.cond_br %changed, ^change, ^latch(%flag : i64)
^change:
  %other = arith.muli %i, %ten : i64
  cf.br ^latch(%other : i64)
^latch(%kept: i64):
  %next = arith.addi %i, %one : i64
  %more = arith.cmpi slt, %next, %ten : i64
  cf.cond_br %more, ^loop(%next, %kept : i64, i64), ^end
^end:
  return %kept : i64
}
