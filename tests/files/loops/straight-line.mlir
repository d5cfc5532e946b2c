// RUN: terrace opt %s --affine-vectorize=bits=256

// Differences and sums alternate, as in a product of complex numbers.
// CHECK-LABEL: func.func @butterflies
// CHECK: affine.for {{.*}} step 8
// CHECK: dense<[-1.000000e+00, 1.000000e+00, -1.000000e+00
// CHECK: arith.addf {{.*}} vector<16xf32>
// CHECK: affine.vector_store
// RESULT: 11.0
func.func @butterflies(%a: memref<19x2xf32>) {
  affine.for %i = 0 to 19 {
    %x = affine.load %a[%i, 0] : memref<19x2xf32>
    %y = affine.load %a[%i, 1] : memref<19x2xf32>
    %difference = arith.subf %x, %y : f32
    %sum = arith.addf %y, %x : f32
    affine.store %difference, %a[%i, 0] : memref<19x2xf32>
    affine.store %sum, %a[%i, 1] : memref<19x2xf32>
  }
  return
}

func.func @main() -> f32 {
  %a = memref.alloca() : memref<19x2xf32>
  %three = arith.constant 3.0 : f32
  affine.for %i = 0 to 19 {
    %count = arith.index_cast %i : index to i32
    %x = arith.sitofp %count : i32 to f32
    affine.store %x, %a[%i, 0] : memref<19x2xf32>
    affine.store %three, %a[%i, 1] : memref<19x2xf32>
  }
  call @butterflies(%a) : (memref<19x2xf32>) -> ()
  %difference = affine.load %a[8, 0] : memref<19x2xf32>
  %sum = affine.load %a[3, 1] : memref<19x2xf32>
  %both = arith.addf %difference, %sum : f32
  return %both : f32
}

// -----

// Each statement reads what the one before has stored.
// CHECK-LABEL: func.func @chain
// CHECK-NOT: vector
// CHECK: return
// RESULT: 16
func.func @chain(%a: memref<5xi32>) {
  affine.for %i = 0 to 4 {
    %x = affine.load %a[%i] : memref<5xi32>
    %y = arith.muli %x, %x : i32
    %z = arith.divui %y, %x : i32
    %next = arith.addi %z, %x : i32
    affine.store %next, %a[%i + 1] : memref<5xi32>
  }
  return
}

func.func @main() -> i32 {
  %a = memref.alloca() : memref<5xi32>
  %one = arith.constant 1 : i32
  affine.store %one, %a[0] : memref<5xi32>
  call @chain(%a) : (memref<5xi32>) -> ()
  %last = affine.load %a[4] : memref<5xi32>
  return %last : i32
}

// -----

// Four sums of floats stay in order, side by side.
// CHECK-LABEL: func.func @sums
// CHECK: iter_args({{.*}}) -> (vector<4xf32>)
// CHECK: arith.addf {{.*}} vector<4xf32>
// RESULT: 300.0
func.func @sums(%a: memref<50x4xf32>) -> f32 {
  %zero = arith.constant 0.0 : f32
  %r:4 = affine.for %i = 0 to 50 iter_args(%s0 = %zero, %s1 = %zero, %s2 = %zero, %s3 = %zero) -> (f32, f32, f32, f32) {
    %x0 = affine.load %a[%i, 0] : memref<50x4xf32>
    %x1 = affine.load %a[%i, 1] : memref<50x4xf32>
    %x2 = affine.load %a[%i, 2] : memref<50x4xf32>
    %x3 = affine.load %a[%i, 3] : memref<50x4xf32>
    %t0 = arith.addf %s0, %x0 : f32
    %t1 = arith.addf %s1, %x1 : f32
    %t2 = arith.addf %x2, %s2 : f32
    %t3 = arith.addf %s3, %x3 : f32
    affine.yield %t0, %t1, %t2, %t3 : f32, f32, f32, f32
  }
  %even = arith.addf %r#0, %r#2 : f32
  %odd = arith.addf %r#1, %r#3 : f32
  %total = arith.addf %even, %odd : f32
  return %total : f32
}

func.func @main() -> f32 {
  %a = memref.alloca() : memref<50x4xf32>
  affine.for %i = 0 to 50 {
    affine.for %j = 0 to 4 {
      %count = arith.index_cast %j : index to i32
      %x = arith.sitofp %count : i32 to f32
      affine.store %x, %a[%i, %j] : memref<50x4xf32>
    }
  }
  %total = call @sums(%a) : (memref<50x4xf32>) -> f32
  return %total : f32
}

// -----

// The lanes lie down a column, and four iterations load their rows together.
// CHECK-LABEL: func.func @row_sums
// CHECK: affine.for {{.*}} step 4
// CHECK-COUNT-4: affine.vector_load {{.*}} vector<4xi32>
// CHECK: vector.shuffle {{.*}} [3, 7, 11, 15]
// RESULT: 285
func.func @row_sums(%a: memref<4x11xi32>, %first: index) -> vector<4xi32> {
  %zero = arith.constant dense<0> : vector<4xi32>
  %sums = affine.for %k = %first to 11 iter_args(%sum = %zero) -> (vector<4xi32>) {
    %x0 = affine.load %a[0, %k] : memref<4x11xi32>
    %x1 = affine.load %a[1, %k] : memref<4x11xi32>
    %x2 = affine.load %a[2, %k] : memref<4x11xi32>
    %x3 = affine.load %a[3, %k] : memref<4x11xi32>
    %column = vector.from_elements %x0, %x1, %x2, %x3 : vector<4xi32>
    %next = arith.addi %sum, %column : vector<4xi32>
    affine.yield %next : vector<4xi32>
  }
  return %sums : vector<4xi32>
}

func.func @main() -> i32 {
  %a = memref.alloca() : memref<4x11xi32>
  affine.for %i = 0 to 4 {
    affine.for %k = 0 to 11 {
      %number = affine.apply affine_map<(i, k) -> (i * 4 + k * 3)>(%i, %k)
      %x = arith.index_cast %number : index to i32
      affine.store %x, %a[%i, %k] : memref<4x11xi32>
    }
  }
  %one = arith.constant 1 : index
  %sums = call @row_sums(%a, %one) : (memref<4x11xi32>, index) -> vector<4xi32>
  %last = vector.extract %sums[3] : i32 from vector<4xi32>
  return %last : i32
}
