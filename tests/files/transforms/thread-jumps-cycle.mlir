// RUN: terrace opt %s --thread-jumps
// RESULT: 3

// The cycle has two ways in. Once ^relay is threaded, ^step passes a value of its own to itself.
// CHECK-LABEL: func.func @cycle
func.func @cycle(%way: i1, %again: i1) -> i64 attributes {no_inline} {
  %true = arith.constant true
  %one = arith.constant 1 : i64
  cf.cond_br %way, ^step(%again, %one : i1, i64), ^relay(%again, %one : i1, i64)
^relay(%onward: i1, %passed: i64):
  cf.cond_br %onward, ^step(%true, %passed : i1, i64), ^step(%onward, %one : i1, i64)
^step(%is_last: i1, %count: i64):
  %next = arith.addi %count, %one : i64
  cf.cond_br %is_last, ^end(%next : i64), ^relay(%true, %next : i1, i64)
^end(%result: i64):
  return %result : i64
}

func.func @main() -> i64 {
  %false = arith.constant false
  %result = call @cycle(%false, %false) : (i1, i1) -> i64
  return %result : i64
}
