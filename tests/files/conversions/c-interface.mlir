// RUN: terrace compile %s -O0 -o %t.o && cc %S/inputs/descriptors.c %t.o -o %t && %t
// RUN: terrace compile %s -O2 -o %t.o && cc %S/inputs/descriptors.c %t.o -o %t && %t

// CHECK: scaled: 1 2 3 4 50 6 7 80 9
// CHECK-NEXT: corner: 9
// CHECK-NEXT: made: status 7, 3 values, the last 2
// CHECK-NEXT: shown: rank 1, size 2, first 1
// CHECK-NEXT: from C: 2.5

!window = memref<?x?xf64, strided<[?, ?], offset: ?>>

func.func @scale(%m: !window, %factor: f64) attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %m, %c0 : !window
  %columns = memref.dim %m, %c1 : !window
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %old = affine.load %m[%i, %j] : !window
      %new = arith.mulf %old, %factor : f64
      affine.store %new, %m[%i, %j] : !window
    }
  }
  return
}

func.func @corner(%m: memref<3x3xf64>) -> f64 {
  %r = affine.load %m[2, 2] : memref<3x3xf64>
  return %r : f64
}

func.func @make(%n: index) -> (i32, memref<?xf32>) attributes {llvm.emit_c_interface} {
  %status = arith.constant 7 : i32
  %m = memref.alloc(%n) : memref<?xf32>
  affine.for %i = 0 to %n {
    %whole = arith.index_cast %i : index to i32
    %real = arith.sitofp %whole : i32 to f32
    affine.store %real, %m[%i] : memref<?xf32>
  }
  return %status, %m : i32, memref<?xf32>
}

func.func private @show(memref<*xf32>) attributes {llvm.emit_c_interface}
func.func private @lend() -> memref<?xf32> attributes {llvm.emit_c_interface}

func.func @call_back(%m: memref<?xf32>) -> f32 attributes {llvm.emit_c_interface} {
  %tail = memref.subview %m[1] [2] [1] : memref<?xf32> to memref<2xf32, strided<[1], offset: 1>>
  %any = memref.cast %tail : memref<2xf32, strided<[1], offset: 1>> to memref<*xf32>
  call @show(%any) : (memref<*xf32>) -> ()
  %lent = call @lend() : () -> memref<?xf32>
  %r = affine.load %lent[1] : memref<?xf32>
  return %r : f32
}

// -----

// RUN: terrace opt %s --lower-affine --convert-to-cfg=bare-pointers -o %t.mlir && terrace compile %t.mlir -o %t.o \
// RUN:   && cc %S/inputs/bare.c %t.o -o %t && %t
// CHECK: 6
func.func @corner(%m: memref<2x3xi32>) -> i32 {
  %r = affine.load %m[1, 2] : memref<2x3xi32>
  return %r : i32
}
