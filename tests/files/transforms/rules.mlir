// The built-in rules are right.
// RUN: terrace rules check
// CHECK: passed, 0 wrong, 0 untested

// -----

// RUN: not terrace rules check %S/inputs/wrong.rules 2>&1
// CHECK: wrong.rules:2:1: error: 'plus-zero' is wrong: with x = -0.0 : f16, the left side is 0.0, but the right is -0.0
// CHECK: error: 'equals-itself' is wrong: with x = {{.*}} : f16, the left side is 0, but the right is 1
// CHECK: error: 'grows' is wrong
// CHECK: error: 'hides-poison' is wrong: with c = 0 : i1, x = poison : i1
// CHECK: error: 'may-trap' is wrong: {{.*}} but the right divides by zero
// CHECK: error: 'mirrored' is wrong: with $p = slt,
// CHECK: error: 'wide-only' is wrong: with x = {{.*}} : i64
// CHECK: error: 'narrows' is wrong: {{.*}} the right side is illegal
// CHECK: 9 rules: 1 passed, 8 wrong, 0 untested

// -----

// RUN: for rule in 'a: addi(x, 0) => x' 'a: arith.addi(x) => x' 'a: arith.addi(x, 0) => y' 'a: arith.addi(x, ) => x' \
// RUN:   'a: arith.addi(x: i8, y: i32) => x' 'a: arith.addf(x: i8, y) => x' 'a: arith.cmpi<stl>(x, x) => 0' \
// RUN:   'a: arith.cmpi(x, x) => 0' 'a: arith.addi(x, y) => arith.trunci(arith.extsi(x))' 'a: x => x' \
// RUN:   'a: memref.load(x) => x' 'cost arith.addi = 0'; do echo "$rule" > r; not terrace opt %s --rules r 2>&1; done
// CHECK: r:1:4: error: there is no op 'addi'
// CHECK: r:1:4: error: 'arith.addi' takes 2 operands
// CHECK: r:1:24: error: the left side does not bind 'y'
// CHECK: r:1:18: error: expected an op, a number or a variable
// CHECK: error: this has to be both
// CHECK: error: 'i8' is not a float
// CHECK: r:1:15: error: expected
// CHECK: error: 'arith.cmpi' needs its attribute 'predicate'
// CHECK: r:1:37: error: the left side does not fix this type
// CHECK: error: the left side has to be an op
// CHECK: error: 'memref.load' cannot be in a rule
// CHECK: error: a cost is a whole number

// -----

// Rules for a dialect that is loaded at run time, with a cost that depends on the target.
// RUN: terrace opt %s --irdl-file %S/inputs/twice.mlir --rules %S/inputs/twice.rules --egraph
// RUN: terrace opt %s --irdl-file %S/inputs/twice.mlir --rules %S/inputs/twice.rules --egraph=target=hexagon \
// RUN:   | FileCheck %s --check-prefix=CHEAP
// RUN: terrace rules check --irdl-file %S/inputs/twice.mlir %S/inputs/twice.rules 2>&1 | FileCheck %s --check-prefix=TEST
// CHECK-NOT: my.twice
// CHECK: arith.addi %arg0, %arg0
// CHEAP: my.twice
// TEST: warning: 'twice-is-sum' cannot be tested: 'my.twice' has no eval
func.func @f(%x: i32) -> i32 {
  %y = "my.twice"(%x) : (i32) -> i32
  return %y : i32
}
