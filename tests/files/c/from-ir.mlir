// The C of a module does what its object does, behind the same signatures.
// RUN: terrace compile %s -o object.o && cc %S/inputs/caller.c object.o -lm && ./a.out > expected
// RUN: terrace compile %s -O0 -o plain.c && cc -O2 -ffp-contract=off %S/inputs/caller.c plain.c -lm && ./a.out | diff expected -
// RUN: terrace compile %s --parallel -o scheduled.c && cc -O2 -fopenmp %S/inputs/caller.c scheduled.c -lm && ./a.out | diff expected -

memref.global "private" constant @weights : memref<3xf64> = dense<[0.5, -1.25, 3.0]>

func.func @integers(%a: i32, %b: i8) -> (i32, i8, i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %seven = arith.constant -7 : i32
  %x, %y = scf.for %i = %c0 to %c5 step %c1 iter_args(%x = %a, %y = %seven) -> (i32, i32) {
    %square = arith.muli %x, %x : i32
    %down = arith.floordivsi %square, %seven : i32
    %most = arith.maxui %down, %y : i32
    scf.yield %most, %x : i32, i32
  }
  %halved = scf.while (%n = %b) : (i8) -> i8 {
    %nine = arith.constant 9 : i8
    %large = arith.cmpi ugt, %n, %nine : i8
    scf.condition(%large) %n : i8
  } do {
  ^bb0(%n: i8):
    %one = arith.constant 1 : i8
    %half = arith.shrui %n, %one : i8
    scf.yield %half : i8
  }
  %sum = arith.addi %x, %y : i32
  %odd = arith.trunci %sum : i32 to i1
  return %sum, %halved, %odd : i32, i8, i1
}

func.func @smooth(%m: memref<?x?xf64>) -> f64 attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?x?xf64>
  %weights = memref.get_global @weights : memref<3xf64>
  %old = memref.alloc(%n, %n) : memref<?x?xf64>
  memref.copy %m, %old : memref<?x?xf64> to memref<?x?xf64>
  affine.for %j = 1 to %n {
    affine.for %i = 0 to %n {
      %left = affine.load %old[%i, %j - 1] : memref<?x?xf64>
      %weight = affine.load %weights[(%i - %j) mod 3] : memref<3xf64>
      %product = arith.mulf %left, %weight : f64
      %greater = arith.maximumf %product, %left : f64
      affine.store %greater, %m[%i, %j] : memref<?x?xf64>
    }
  }
  memref.dealloc %old : memref<?x?xf64>
  %column = memref.subview %m[1, 2] [3, 1] [1, 1] : memref<?x?xf64> to memref<3xf64, strided<[?], offset: ?>>
  %total = affine.parallel (%i) = (0) to (3) reduce ("addf") -> f64 {
    %element = affine.load %column[%i] : memref<3xf64, strided<[?], offset: ?>>
    %sine = math.sin %element : f64
    affine.yield %sine : f64
  }
  return %total : f64
}

// -----

// RUN: terrace compile %s --emit c
// expected-error @+1 {{cannot be written in C, which has no 'f16'}}
func.func @half(%x: f16) {
  return
}

// -----

// Alignments hold in C too. The exit status says whether an address is off.
// RUN: terrace compile %s -O0 -o %t.c && cc %t.c -o %t && %t && echo aligned
// CHECK: aligned
memref.global "private" @table : memref<3xi8> = dense<1> {alignment = 4096 : i64}
func.func @main() -> i32 {
  %three = arith.constant 3 : index
  %page = arith.constant 4096 : index
  %table = memref.get_global @table : memref<3xi8>
  %fixed = memref.alloca() {alignment = 4096 : i64} : memref<3xi8>
  %sized = memref.alloca(%three) {alignment = 4096 : i64} : memref<?xi8>
  %0 = memref.extract_aligned_pointer_as_index %table : memref<3xi8> -> index
  %1 = memref.extract_aligned_pointer_as_index %fixed : memref<3xi8> -> index
  %2 = memref.extract_aligned_pointer_as_index %sized : memref<?xi8> -> index
  %3 = arith.ori %0, %1 : index
  %4 = arith.ori %3, %2 : index
  %rest = arith.remui %4, %page : index
  %is_off = arith.cmpi uge, %rest, %three : index
  %status = arith.extui %is_off : i1 to i32
  return %status : i32
}

// -----

// RUN: not terrace compile %s --emit c 2>&1
// CHECK: hides C's 'exp'
func.func private @exp(%x: f64) -> f64 attributes {no_inline} {
  return %x : f64
}

func.func @f(%x: f64) -> f64 {
  %own = call @exp(%x) : (f64) -> f64
  %library = math.exp %own : f64
  return %library : f64
}

// -----

// A choice of two small constants is still 64 bits wide.
// RUN: terrace compile %s -O0 -o f.c && printf '#include <stdio.h>\nlong f(_Bool);\nint main() { printf("%%ld", f(1)); }' >main.c \
// RUN:   && cc f.c main.c && ./a.out
// CHECK: 2147483800
func.func @f(%is_last: i1) -> index {
  %zero = arith.constant 0 : index
  %two = arith.constant 2 : index
  %row = arith.select %is_last, %two, %zero : index
  %start = affine.apply affine_map<(row) -> (row * 1073741900)>(%row)
  return %start : index
}
