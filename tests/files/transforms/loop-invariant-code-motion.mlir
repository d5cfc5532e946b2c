// RUN: terrace opt %s --loop-invariant-code-motion
// RUN: terrace opt %s --convert-scf-to-cf --loop-invariant-code-motion

// Each op goes as far as its operands allow. The division by %d stays under its guard.
// CHECK-LABEL: @f
// CHECK: arith.muli %arg0, %arg0
// CHECK: arith.divsi %{{.*}}, %c3
// CHECK: {{scf.for|cf.cond_br}}
// CHECK: arith.xori
// CHECK: {{scf.for|cf.cond_br}}
// CHECK: {{scf.if|cf.cond_br}}
// CHECK: arith.divsi %{{.*}}, %arg1
// RESULT: 250
func.func @f(%n: index, %d: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%outer = %c0) -> index {
    %row = scf.for %j = %c0 to %n step %c1 iter_args(%sum = %outer) -> index {
      %square = arith.muli %n, %n : index
      %third = arith.divsi %square, %c3 : index
      %mixed = arith.xori %third, %i : index
      %safe = arith.cmpi ne, %d, %c0 : index
      %term = scf.if %safe -> index {
        %q = arith.divsi %square, %d : index
        scf.yield %q : index
      } else {
        scf.yield %mixed : index
      }
      %next = arith.addi %sum, %term : index
      scf.yield %next : index
    }
    scf.yield %row : index
  }
  return %r : index
}
func.func @main() -> i64 {
  %n = arith.constant 5 : index
  %d = arith.constant 0 : index
  %r = call @f(%n, %d) : (index, index) -> index
  %wide = arith.index_cast %r : index to i64
  return %wide : i64
}

// -----

// A loop with two ways in gets a block before it.
// CHECK: arith.muli
// CHECK-NEXT: cf.br
// RESULT: 10200
func.func @f(%n: i64, %c: i1) -> i64 {
  %one = arith.constant 1 : i64
  %limit = arith.constant 100 : i64
  cf.cond_br %c, ^loop(%one : i64), ^loop(%n : i64)
^loop(%i: i64):
  %step = arith.muli %n, %n : i64
  %next = arith.addi %i, %step : i64
  %more = arith.cmpi slt, %next, %limit : i64
  cf.cond_br %more, ^loop(%next : i64), ^end
^end:
  return %next : i64
}
func.func @main() -> i64 {
  %n = arith.constant 3 : i64
  %no = arith.constant false
  %yes = arith.constant true
  %a = call @f(%n, %no) : (i64, i1) -> i64
  %b = call @f(%n, %yes) : (i64, i1) -> i64
  %r = arith.muli %a, %b : i64
  return %r : i64
}
