// Each condition changes once, so the loop is cut in three, and all parts get lanes.
// RUN: terrace opt %s --affine-vectorize
// CHECK-LABEL: @paint
// CHECK-NOT: affine.if {{.*}}(%arg
// CHECK: affine.vector_store
// CHECK-NOT: affine.if {{.*}}(%arg
// CHECK-LABEL: @count
// With k = 20, 3i >= k for the 33 from 7 on, and 2i <= k for the 11 up to 10. Beyond the ends, one holds for all 40.
// RESULT: 1133
// RESULT: 40
// RESULT: 4000
func.func @paint(%a: memref<40xi32>, %k: index) attributes {no_inline} {
  %one = arith.constant 1 : i32
  %hundred = arith.constant 100 : i32
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 40 {
    %low = affine.if affine_set<(i)[k] : (3 * i - k >= 0)>(%i)[%k] -> i32 {
      affine.yield %one : i32
    } else {
      affine.yield %zero : i32
    }
    affine.store %low, %a[%i] : memref<40xi32>
    affine.if affine_set<(i)[k] : (k - 2 * i >= 0)>(%i)[%k] {
      %sum = arith.addi %low, %hundred : i32
      affine.store %sum, %a[%i] : memref<40xi32>
    }
  }
  return
}

func.func @count(%k: index) -> i32 {
  %zero = arith.constant 0 : i32
  %a = memref.alloca() : memref<40xi32>
  call @paint(%a, %k) : (memref<40xi32>, index) -> ()
  %total = affine.for %i = 0 to 40 iter_args(%sum = %zero) -> i32 {
    %0 = affine.load %a[%i] : memref<40xi32>
    %1 = arith.addi %sum, %0 : i32
    affine.yield %1 : i32
  }
  return %total : i32
}

func.func @main() -> (i32, i32, i32) {
  %within = arith.constant 20 : index
  %below = arith.constant -1 : index
  %above = arith.constant 118 : index
  %0 = call @count(%within) : (index) -> i32
  %1 = call @count(%below) : (index) -> i32
  %2 = call @count(%above) : (index) -> i32
  return %0, %1, %2 : i32, i32, i32
}

// -----

// The ends of the range stand for "always" and "never".
// RUN: terrace run %s -- 9223372036854775807 -9223372036854775808
// RUN: terrace run %s --engine interp -p '' -- 9223372036854775807 -9223372036854775808
// CHECK: {{^}}10{{$}}
func.func @main(%always: index, %never: index) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %total = affine.for %i = 0 to 10 iter_args(%sum = %zero) -> i32 {
    %0 = affine.if affine_set<(i)[last] : (last - i >= 0)>(%i)[%always] -> i32 {
      affine.yield %one : i32
    } else {
      affine.yield %zero : i32
    }
    %1 = affine.if affine_set<(i)[lead] : (i + lead >= 0)>(%i)[%never] -> i32 {
      affine.yield %zero : i32
    } else {
      affine.yield %0 : i32
    }
    %2 = arith.addi %sum, %1 : i32
    affine.yield %2 : i32
  }
  return %total : i32
}

// -----

// A condition that repeats is resolved by unrolling, and the copies store as one group.
// RUN: terrace opt %s --affine-vectorize --canonicalize
// CHECK-LABEL: @stripes
// CHECK-NOT: affine.if
// CHECK: affine.vector_store
// CHECK-LABEL: @main
// Of 1 to 49, 16 are multiples of 3.
// RESULT: 1633
func.func @stripes(%a: memref<50xi32>, %x: i32, %y: i32) attributes {no_inline} {
  affine.for %i = 1 to 50 {
    affine.if affine_set<(i) : (i mod 3 == 0)>(%i) {
      affine.store %x, %a[%i] : memref<50xi32>
    } else {
      affine.store %y, %a[%i] : memref<50xi32>
    }
  }
  return
}

func.func @main() -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %hundred = arith.constant 100 : i32
  %a = memref.alloc() : memref<50xi32>
  call @stripes(%a, %hundred, %one) : (memref<50xi32>, i32, i32) -> ()
  %total = affine.for %i = 1 to 50 iter_args(%before = %zero) -> i32 {
    %x = affine.load %a[%i] : memref<50xi32>
    %after = arith.addi %before, %x : i32
    affine.yield %after : i32
  }
  return %total : i32
}
