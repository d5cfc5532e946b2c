// RUN: terrace opt %s --canonicalize

// A known branch goes, and the blocks that are left become one.
// CHECK-LABEL: @pick
// CHECK-NEXT: return %arg0
// RESULT: 7
func.func @pick(%x: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %same = arith.cmpi eq, %x, %x : i64
  cf.cond_br %same, ^yes, ^no
^yes:
  %sum = arith.addi %x, %zero : i64
  cf.br ^end(%sum : i64)
^no:
  cf.br ^end(%zero : i64)
^end(%result: i64):
  return %result : i64
}
func.func @main() -> i64 {
  %x = arith.constant 7 : i64
  %r = call @pick(%x) : (i64) -> i64
  return %r : i64
}

// -----

// A division by zero is left for run time, and an endless loop stays one.
// CHECK: arith.divsi
// CHECK-LABEL: @spin
// CHECK: ^[[LOOP:bb[0-9]+]]:
// CHECK-NEXT: cf.br ^[[LOOP]]
func.func @trap() -> i32 {
  %zero = arith.constant 0 : i32
  %q = arith.divsi %zero, %zero : i32
  return %q : i32
}
func.func @spin() {
  cf.br ^a
^a:
  cf.br ^b
^b:
  cf.br ^a
}

// -----

// Compares fuse with the branches of cfg.
// CHECK: cfg.cmpf_br ult, %arg0, %arg1 : f64, {{.*}} weights [9, 1]
// RESULT: 1
func.func @below(%a: f64, %b: f64) -> i32 {
  %less = arith.cmpf ult, %a, %b : f64
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  cfg.cond_br %less, ^end(%one : i32), ^end(%zero : i32) weights [9, 1]
^end(%r: i32):
  return %r : i32
}
func.func @main() -> i32 {
  %nan = arith.constant 0x7FF8000000000000 : f64
  %r = call @below(%nan, %nan) : (f64, f64) -> i32
  return %r : i32
}
