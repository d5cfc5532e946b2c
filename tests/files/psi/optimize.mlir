// RUN: terrace opt %s --psi-optimize --check-each

// The inner merge is inlined, and then %b is always overridden.
// CHECK-LABEL: @inline_and_reduce
// CHECK: psi.merge [%true{{[_0-9]*}}, %arg2], [%arg0, %arg4] : i32
// CHECK-NOT: psi.merge
func.func @inline_and_reduce(%p: i1, %q: i1, %a: i32, %b: i32, %c: i32) -> i32 {
  %true = arith.constant true
  %both = arith.andi %p, %q : i1
  %inner = psi.merge [%true, %a], [%both, %b] : i32
  %outer = psi.merge [%true, %inner], [%p, %c] : i32
  return %outer : i32
}

// Under %p the merge is %b. The sum feeds no merge of its own predicate, so it loses its guard.
// CHECK-LABEL: @project_and_promote
// CHECK-NOT: psi.
// CHECK: arith.addi %arg2, %arg2
func.func @project_and_promote(%p: i1, %a: i32, %b: i32) -> i32 {
  %true = arith.constant true
  %merged = psi.merge [%true, %a], [%p, %b] : i32
  %sum = psi.guard %p -> i32 {
    %twice = arith.addi %merged, %merged : i32
    psi.yield %twice : i32
  }
  %result = arith.select %p, %sum, %a : i32
  return %result : i32
}

// -----
// RUN: terrace opt %s --sccp --canonicalize
// CHECK-NOT: psi.
// RESULT: 6
func.func @main() -> i32 {
  %true = arith.constant true
  %false = arith.constant false
  %c3 = arith.constant 3 : i32
  %sum = psi.guard %true -> i32 {
    %twice = arith.addi %c3, %c3 : i32
    psi.yield %twice : i32
  }
  %never = psi.guard %false -> i32 {
    %zero = arith.subi %c3, %c3 : i32
    psi.yield %zero : i32
  }
  %result = psi.merge [%true, %sum], [%false, %never] : i32
  return %result : i32
}

// -----
// RUN: terrace opt %s
func.func @mismatch(%p: i1, %a: i64) {
  // expected-error @+1 {{needs one result, of the type of its 'else' value}}
  psi.guard %p else %a : i64 {
  }
  return
}
