// RUN: terrace opt %s --convert-scf-to-cf --rotate-loops
// RUN: terrace opt %s --convert-scf-to-cf --rotate-loops --rotate-loops

// The inner loop runs no times at first, and its values swap.
// CHECK-LABEL: @main
// CHECK: arith.cmpi
// CHECK: arith.cmpi
// CHECK: ^[[INNER:bb[0-9]+]](
// CHECK: arith.muli
// CHECK-NOT: ^bb{{.*}}:{{$}}
// CHECK: cf.cond_br %{{.*}}, ^[[INNER]](
// RESULT: 11856
func.func @main() -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %five = arith.constant 5 : i64
  %r:2 = scf.for %i = %zero to %five step %one iter_args(%x = %one, %y = %five) -> (i64, i64) : i64 {
    %s:2 = scf.for %j = %zero to %i step %one iter_args(%a = %x, %b = %y) -> (i64, i64) : i64 {
      %p = arith.muli %a, %five : i64
      %q = arith.addi %p, %j : i64
      scf.yield %b, %q : i64, i64
    }
    scf.yield %s#1, %s#0 : i64, i64
  }
  %d = arith.subi %r#0, %r#1 : i64
  return %d : i64
}

// -----

// The counter is used where two exits meet, so this loop stays as it is.
// CHECK: arith.cmpi slt
// CHECK-NOT: arith.cmpi slt
// RESULT: 4
func.func @main() -> i64 {
  %one = arith.constant 1 : i64
  %four = arith.constant 4 : i64
  %ten = arith.constant 10 : i64
  cf.br ^head(%one : i64)
^head(%i: i64):
  %more = arith.cmpi slt, %i, %ten : i64
  cf.cond_br %more, ^body, ^end
^body:
  %found = arith.cmpi eq, %i, %four : i64
  cf.cond_br %found, ^end, ^latch
^latch:
  %next = arith.addi %i, %one : i64
  cf.br ^head(%next : i64)
^end:
  return %i : i64
}
