// The buffers of callees do not add up in their caller.
// RUN: terrace opt %s --inline
// CHECK-LABEL: func.func @main
// CHECK-COUNT-2: memref.alloca
// CHECK-NOT: memref.alloca
// RESULT: 21
func.func @through_buffer(%i: index) -> index {
  %m = memref.alloca() : memref<64xindex>
  memref.store %i, %m[%i] : memref<64xindex>
  %x = memref.load %m[%i] : memref<64xindex>
  return %x : index
}
func.func @main() -> index {
  %c7 = arith.constant 7 : index
  %a = call @through_buffer(%c7) : (index) -> index
  %b = call @through_buffer(%a) : (index) -> index
  %c = call @through_buffer(%b) : (index) -> index
  %ab = arith.addi %a, %b : index
  %sum = arith.addi %ab, %c : index
  return %sum : index
}

// -----
// Recursion would multiply them.
// CHECK-LABEL: func.func @descend
// CHECK-NOT: memref.alloca
// CHECK: call @through_buffer
// RESULT: 0
func.func @through_buffer(%i: index) -> index {
  %m = memref.alloca() : memref<64xindex>
  memref.store %i, %m[%i] : memref<64xindex>
  %x = memref.load %m[%i] : memref<64xindex>
  return %x : index
}
func.func @descend(%i: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = call @through_buffer(%i) : (index) -> index
  %is_last = arith.cmpi eq, %x, %c0 : index
  cf.cond_br %is_last, ^done(%x : index), ^deeper
^deeper:
  %less = arith.subi %x, %c1 : index
  %found = call @descend(%less) : (index) -> index
  cf.br ^done(%found : index)
^done(%result: index):
  return %result : index
}
func.func @main() -> index {
  %c9 = arith.constant 9 : index
  %x = call @descend(%c9) : (index) -> index
  return %x : index
}

// -----
// A scope in a loop's test, which rotation may copy, and in a callee that is inlined into a loop.
// RUN: terrace opt %s -O2
// CHECK-LABEL: func.func @main
// CHECK: cfg.alloca
// CHECK-NOT: cfg.stack
// RESULT: 2000
func.func private @scoped(%i: index) -> index {
  %c31 = arith.constant 31 : index
  %at = arith.andi %i, %c31 : index
  %x = memref.alloca_scope -> index {
    %m = memref.alloca() : memref<32xindex>
    %c0 = arith.constant 0 : index
    memref.store %i, %m[%at] : memref<32xindex>
    memref.store %i, %m[%c0] : memref<32xindex>
    %y = memref.load %m[%at] : memref<32xindex>
    memref.alloca_scope.return %y : index
  }
  return %x : index
}
func.func @main() -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = arith.constant 2000 : index
  %last = scf.while (%i = %c0) : (index) -> index {
    %x = func.call @scoped(%i) : (index) -> index
    %goes_on = arith.cmpi slt, %x, %end : index
    scf.condition(%goes_on) %x : index
  } do {
  ^body(%i: index):
    %next = arith.addi %i, %c1 : index
    scf.yield %next : index
  }
  return %last : index
}
