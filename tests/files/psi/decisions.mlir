// RUN: terrace opt %s --if-convert=target=hexagon
// RUN: terrace opt %s --if-convert=force=true --psi-eliminate --check-each | FileCheck %s --check-prefix=BACK

// A guard that the target lacks becomes a branch again.
// BACK: cfg.cond_br
// BACK: arith.divsi
// CHECK: cfg.cmpi_br ne
func.func @traps(%a: i32, %b: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  cfg.cmpi_br ne, %b, %c0 : i32, ^divide, ^end(%c0 : i32)
^divide:
  %quotient = arith.divsi %a, %b : i32
  cfg.br ^end(%quotient : i32)
^end(%result: i32):
  return %result : i32
}

// CHECK-LABEL: @weighed
// CHECK: cfg.cond_br %{{.*}} weights [1, 1000]
// CHECK-NOT: cond_br
// CHECK: psi.merge
func.func @weighed(%p: i1, %x: f64) -> f64 {
  cfg.cond_br %p, ^rare, ^next(%x : f64) weights [1, 1000]
^rare:
  %square = arith.mulf %x, %x : f64
  cfg.br ^next(%square : f64)
^next(%y: f64):
  cfg.cond_br %p, ^even, ^end(%y : f64) weights [1, 1]
^even:
  %again = arith.mulf %y, %y : f64
  cfg.br ^end(%again : f64)
^end(%result: f64):
  return %result : f64
}
