// RUN: terrace run %s --target hexagon --count-packets -- -7 2 2>&1 | FileCheck %s --check-prefix=GOOD
// RUN: not terrace run %s --target hexagon -- 1 0 2>&1 | FileCheck %s --check-prefix=ZERO
// RUN: T=$(command -v terrace); not env PATH= $T run %s --target hexagon -- 1 1 2>&1 | FileCheck %s --check-prefix=QEMU
// GOOD: {{[1-9][0-9]+}} packets
// GOOD-NEXT: -3
// ZERO: :9:{{.*}} error: 'arith.divsi' op divides by zero
// QEMU: needs 'qemu-hexagon': install qemu-user
func.func @main(%a: i64, %b: i64) -> i64 {
  %quotient = arith.divsi %a, %b : i64
  return %quotient : i64
}

// -----
// RUN: terrace compile %s --target hexagon -o %t
func.func @sine(%x: f32) -> f32 {
  // expected-error @+1 {{needs 'sinf', which Terrace cannot supply for Hexagon}}
  %y = math.sin %x : f32
  return %y : f32
}
