// RUN: terrace opt %S/inputs/idioms.c --canonicalize --cse --forward-loads --affine-narrow --canonicalize
// CHECK-LABEL: @add_bytes
// CHECK: dsp.addui_sat {{.*}} : i8
// CHECK-LABEL: @subtract_bytes
// CHECK: dsp.subui_sat {{.*}} : i8
// CHECK-LABEL: @mix
// CHECK: dsp.addsi_sat {{.*}} : i16
// CHECK-LABEL: @clip
// CHECK: arith.maxsi {{.*}} : i16
// CHECK-NEXT: arith.minsi {{.*}} : i16
// CHECK-NEXT: arith.trunci
// CHECK-LABEL: @quantise
// CHECK: arith.fptosi {{.*}} : f32 to i32
// CHECK-NEXT: arith.maxsi {{.*}} : i32
// CHECK-NEXT: arith.minsi {{.*}} : i32
// CHECK-NEXT: arith.trunci
// CHECK-LABEL: @average
// CHECK: dsp.avgui_ceil {{.*}} : i8
// CHECK-LABEL: @distance
// CHECK: dsp.absdiffui {{.*}} : i8
// CHECK-LABEL: @fractions
// CHECK: dsp.mul_fixed {{.*}} : i16
// CHECK-LABEL: @blend
// CHECK: arith.divui {{.*}} : i16
// CHECK-LABEL: @threshold
// CHECK: affine.for
// CHECK: arith.cmpi {{.*}} : i8
// CHECK-LABEL: @swap
// CHECK: dsp.bswap {{.*}} : i32
// CHECK-LABEL: @in_order
// CHECK: arith.shrsi {{.*}} : i32

// -----

// Another compiler gets narrow types, but none of Terrace's own ops.
// RUN: terrace opt %S/inputs/idioms.c --optimize='keep-memrefs'
// CHECK-NOT: dsp.
// CHECK: arith.divui {{.*}} : vector<{{[0-9]+}}xi16>
// CHECK-NOT: dsp.

// -----

// The taps of a filter are written out, and the outputs are the lanes.
// RUN: terrace opt %S/inputs/idioms.c --optimize='keep-memrefs'
// CHECK-LABEL: @filter
// CHECK-NOT: vector.reduction
// CHECK-COUNT-16: arith.muli {{.*}} : vector<{{[0-9]+}}xi32>

// -----

// The mask clears only bits that are shifted out. Without it, the shift can no longer promise that those are zero.
// RUN: terrace opt %s --affine-narrow
// CHECK-NOT: overflow
// CHECK: return
func.func @raise(%a: memref<8xi32>) {
  %mask = arith.constant 0xffffff : i32
  %eight = arith.constant 8 : i32
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xi32>
    %low = arith.andi %x, %mask : i32
    %raised = arith.shli %low, %eight overflow<nuw> : i32
    affine.store %raised, %a[%i] : memref<8xi32>
  }
  return
}

// -----

// Floats from -2.5 to 9.75 are clamped to 0..=7. One that is tested against a third bound is not a clamp.
// RUN: terrace opt %s --affine-narrow
// CHECK-COUNT-1: arith.minsi
// CHECK-NOT: arith.minsi
// RESULT: 168
// RESULT: 172
func.func @main() -> (i32, i32) {
  %start = arith.constant -2.5 : f32
  %step = arith.constant 0.25 : f32
  %low = arith.constant 0.0 : f32
  %early = arith.constant 6.0 : f32
  %high = arith.constant 7.0 : f32
  %zero = arith.constant 0 : i32
  %seven = arith.constant 7 : i32
  %sums:2 = affine.for %i = 0 to 50 iter_args(%first = %zero, %second = %zero) -> (i32, i32) {
    %count = arith.index_cast %i : index to i32
    %steps = arith.sitofp %count : i32 to f32
    %way = arith.mulf %steps, %step : f32
    %v = arith.addf %start, %way : f32
    %below = arith.cmpf olt, %v, %low : f32
    %above = arith.cmpf oge, %v, %high : f32
    %near = arith.cmpf oge, %v, %early : f32
    %whole = arith.fptosi %v : f32 to i32
    %capped = arith.select %above, %seven, %whole : i32
    %clamped = arith.select %below, %zero, %capped : i32
    %rounded = arith.select %near, %seven, %capped : i32
    %other = arith.select %below, %zero, %rounded : i32
    %next_first = arith.addi %first, %clamped : i32
    %next_second = arith.addi %second, %other : i32
    affine.yield %next_first, %next_second : i32, i32
  }
  return %sums#0, %sums#1 : i32, i32
}

// -----

// The distances between the rows of a block stay in a vector until the end: 7 rows of 16, each at x + y - 9 from zero.
// RUN: terrace compile %s -O2 --emit asm -o -
// CHECK-LABEL: block:
// CHECK: psadbw
// CHECK-NOT: movd {{.*}}%xmm{{[0-9]+}}, %e
// CHECK: j{{[a-z]+}}
// RESULT: 490
func.func @block(%a: memref<?x16xi8>, %rows: index) -> i32 attributes {no_inline} {
  %zero = arith.constant 0 : i32
  %nine = arith.constant 9 : i32
  %total = affine.for %y = 0 to %rows iter_args(%above = %zero) -> i32 {
    %row = affine.for %x = 0 to 16 iter_args(%sum = %above) -> i32 {
      %byte = affine.load %a[%y, %x] : memref<?x16xi8>
      %wide = arith.extui %byte : i8 to i32
      %difference = arith.subi %wide, %nine : i32
      %distance = math.absi %difference : i32
      %next = arith.addi %sum, %distance : i32
      affine.yield %next : i32
    }
    affine.yield %row : i32
  }
  return %total : i32
}

func.func @main() -> i32 {
  %rows = arith.constant 7 : index
  %a = memref.alloca(%rows) : memref<?x16xi8>
  affine.for %y = 0 to 7 {
    affine.for %x = 0 to 16 {
      %sum = arith.addi %x, %y : index
      %byte = arith.index_cast %sum : index to i8
      affine.store %byte, %a[%y, %x] : memref<?x16xi8>
    }
  }
  %total = func.call @block(%a, %rows) : (memref<?x16xi8>, index) -> i32
  return %total : i32
}
