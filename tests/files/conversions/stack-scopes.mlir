// `memref.alloca_scope` gives its stack back. The first case would need 600 MB otherwise.
// RUN: terrace opt %s --convert-scf-to-cf
// CHECK: cfg.stack_save
// CHECK: cfg.stack_restore
// RESULT: 499500
func.func private @keep(%m: memref<?xi32>, %x: i32) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  memref.store %x, %m[%c0] : memref<?xi32>
  return
}
func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %trips = arith.constant 1000 : index
  %base = arith.constant 50000 : index
  %zero = arith.constant 0 : i32
  %sum = scf.for %i = %c0 to %trips step %c1 iter_args(%acc = %zero) -> i32 {
    %n = arith.addi %base, %i : index
    %x = arith.index_cast %i : index to i32
    %got = memref.alloca_scope -> i32 {
      %first = memref.alloca(%n) : memref<?xi32>
      // These outlive the iteration that makes them.
      %last = scf.for %j = %c0 to %c2 step %c1 iter_args(%before = %first) -> memref<?xi32> {
        %m = memref.alloca(%n) : memref<?xi32>
        func.call @keep(%m, %x) : (memref<?xi32>, i32) -> ()
        func.call @keep(%before, %zero) : (memref<?xi32>, i32) -> ()
        scf.yield %m : memref<?xi32>
      }
      %y = memref.load %last[%c0] : memref<?xi32>
      memref.alloca_scope.return %y : i32
    }
    %next = arith.addi %acc, %got : i32
    scf.yield %next : i32
  }
  return %sum : i32
}

// -----
// Buffers of a fixed size share a slot unless they live together.
// RUN: terrace opt %s --lower-affine --convert-to-cfg
// CHECK-LABEL: @main
// CHECK-COUNT-2: cfg.alloca
// CHECK-NOT: cfg.alloca
// CHECK-NOT: cfg.stack
// RESULT: 330
func.func private @fill(%m: memref<?xi32>, %x: i32) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?xi32>
  affine.for %i = 0 to %n {
    affine.store %x, %m[%i] : memref<?xi32>
  }
  return
}
func.func @main() -> i32 {
  %zero = arith.constant 0 : i32
  %ten = arith.constant 10 : i32
  %hundred = arith.constant 100 : i32
  %sum = affine.for %i = 0 to 3 iter_args(%acc = %zero) -> i32 {
    %got = memref.alloca_scope -> i32 {
      %outer = memref.alloca() : memref<30xi32>
      %o = memref.cast %outer : memref<30xi32> to memref<?xi32>
      func.call @fill(%o, %ten) : (memref<?xi32>, i32) -> ()
      memref.alloca_scope {
        %a = memref.alloca() : memref<50xi32>
        %v = memref.cast %a : memref<50xi32> to memref<?xi32>
        func.call @fill(%v, %zero) : (memref<?xi32>, i32) -> ()
      }
      %inner = memref.alloca_scope -> i32 {
        %b = memref.alloca() : memref<20xi32>
        %v = memref.cast %b : memref<20xi32> to memref<?xi32>
        func.call @fill(%v, %hundred) : (memref<?xi32>, i32) -> ()
        %y = affine.load %b[19] : memref<20xi32>
        memref.alloca_scope.return %y : i32
      }
      %x = affine.load %outer[7] : memref<30xi32>
      %both = arith.addi %x, %inner : i32
      memref.alloca_scope.return %both : i32
    }
    %next = arith.addi %acc, %got : i32
    affine.yield %next : i32
  }
  memref.alloca_scope {
    %c = memref.alloca() : memref<40xi32>
    %v = memref.cast %c : memref<40xi32> to memref<?xi32>
    func.call @fill(%v, %zero) : (memref<?xi32>, i32) -> ()
  }
  return %sum : i32
}

// -----
// The descriptor of an unranked memref is on the stack too.
// CHECK: cfg.stack_restore
// RESULT: 5
func.func private @rank(%m: memref<*xi32>) -> index attributes {no_inline} {
  %rank = memref.rank %m : memref<*xi32>
  return %rank : index
}
func.func @main() -> index {
  %m = memref.alloca() : memref<4xi32>
  %c0 = arith.constant 0 : index
  %sum = affine.for %i = 0 to 5 iter_args(%acc = %c0) -> index {
    %rank = memref.alloca_scope -> index {
      %any = memref.cast %m : memref<4xi32> to memref<*xi32>
      %r = func.call @rank(%any) : (memref<*xi32>) -> index
      memref.alloca_scope.return %r : index
    }
    %next = arith.addi %acc, %rank : index
    affine.yield %next : index
  }
  return %sum : index
}

// -----
// An allocation that may fail gives a null pointer when its size wraps, or is too large.
// RUN: terrace opt %s --convert-to-cfg
// CHECK-NOT: cfg.check
// RESULT: 0
// RESULT: 0
func.func private @try(%n: index) -> index attributes {no_inline} {
  %m = memref.alloc(%n, %n) {terrace.may_fail} : memref<?x?xf64>
  %address = memref.extract_aligned_pointer_as_index %m : memref<?x?xf64> -> index
  return %address : index
}
func.func @main() -> (index, index) {
  %wraps = arith.constant 0x100000000 : index
  %large = arith.constant 0x10000000 : index
  %a = func.call @try(%wraps) : (index) -> index
  %b = func.call @try(%large) : (index) -> index
  return %a, %b : index, index
}

// -----
// Any other stops the program.
// RUN: not terrace run %s -O0 2>&1
// RUN: not terrace run %s -O2 2>&1
// CHECK: error: {{.*}}not enough memory
func.func @make(%n: index) -> memref<?x?xf64> attributes {no_inline} {
  %m = memref.alloc(%n, %n) : memref<?x?xf64>
  return %m : memref<?x?xf64>
}
func.func @main() {
  %wraps = arith.constant 0x100000000 : index
  %m = func.call @make(%wraps) : (index) -> memref<?x?xf64>
  return
}
