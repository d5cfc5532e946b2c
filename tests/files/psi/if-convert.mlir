// RUN: terrace opt %s --if-convert=target=hexagon
// RUN: terrace opt %s --if-convert=force=true --psi-optimize
// RUN: terrace opt %s --if-convert=target=hexagon --psi-optimize --psi-eliminate=target=hexagon

// Nested and short-circuit conditions, with two merged values. The load would fault, and the store show, if unguarded.
// CHECK-LABEL: func.func @pick
// CHECK-NOT: _br
// CHECK: psi.guard
// CHECK-NOT: _br
// CHECK-LABEL: func.func @main
// RESULT: -1
// RESULT: 8
// RESULT: -1
// RESULT: 21
// RESULT: 20
func.func @pick(%p: !cfg.ptr, %valid: i1, %x: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %c10 = arith.constant 10 : i32
  %none = arith.constant -1 : i32
  cfg.cond_br %valid, ^load, ^end(%none, %c1 : i32, i32)
^load:
  %old = cfg.load %p : i32
  cfg.cmpi_br slt, %old, %x : i32, ^update, ^end(%none, %c1 : i32, i32)
^update:
  cfg.cmpi_br sgt, %x, %c10 : i32, ^large, ^end(%old, %c1 : i32, i32)
^large:
  cfg.store %x, %p : i32
  %more = arith.addi %x, %c1 : i32
  cfg.br ^end(%more, %c10 : i32, i32)
^end(%value: i32, %floor: i32):
  %is_none = arith.cmpi eq, %value, %none : i32
  %raised = arith.maxsi %value, %floor : i32
  %result = arith.select %is_none, %none, %raised : i32
  return %result : i32
}

func.func @main() -> (i32, i32, i32, i32, i32) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %k3 = arith.constant 3 : i32
  %k8 = arith.constant 8 : i32
  %k9 = arith.constant 9 : i32
  %k20 = arith.constant 20 : i32
  %true = arith.constant true
  %false = arith.constant false
  %null = cfg.int_to_ptr %c0
  %cell = cfg.alloca %c4 align 4
  cfg.store %k8, %cell : i32
  %a = call @pick(%null, %false, %k20) {no_inline} : (!cfg.ptr, i1, i32) -> i32
  %b = call @pick(%cell, %true, %k9) {no_inline} : (!cfg.ptr, i1, i32) -> i32
  %c = call @pick(%cell, %true, %k3) {no_inline} : (!cfg.ptr, i1, i32) -> i32
  %d = call @pick(%cell, %true, %k20) {no_inline} : (!cfg.ptr, i1, i32) -> i32
  %e = cfg.load %cell : i32
  return %a, %b, %c, %d, %e : i32, i32, i32, i32, i32
}
