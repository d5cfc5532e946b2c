// RUN: terrace opt %s
// RUN: not mlir-opt-22 %s
func.func @f(%m: memref<4x6xf32>, %i: index) {
  // expected-error @+1 {{needs 2 subscripts, not 1}}
  %0 = memref.load %m[%i] : memref<4x6xf32>
  return
}

// -----

func.func @f(%m: memref<4x6xf32>, %i: index) {
  // expected-error @+1 {{needs a size for each of its 1 '?'}}
  %0 = memref.alloc() : memref<?xf32>
  return
}

// -----

func.func @f(%m: memref<4x6xf32>, %i: index) {
  // expected-error @+1 {{power of two}}
  %0 = memref.alloca() {alignment = 3 : i64} : memref<f32>
  return
}

// -----

func.func @f(%m: memref<4x6xf32>, %i: index) {
  // expected-error @+1 {{cannot make}}
  %0 = memref.cast %m : memref<4x6xf32> to memref<5x?xf32>
  return
}

// -----

func.func @f(%m: memref<4x6xf32>, %i: index) {
  // expected-error @+1 {{does not give the sizes, strides and offset}}
  %0 = memref.subview %m[1, 0] [2, 6] [1, 1] : memref<4x6xf32> to memref<2x6xf32>
  return
}

// -----

func.func @f(%m: memref<4x6xf32>, %i: index) {
  // expected-error @+1 {{out of bounds in dimension 1}}
  %0 = memref.subview %m[0, 0] [4, 4] [1, 2] : memref<4x6xf32> to memref<4x4xf32, strided<[6, 2]>>
  return
}

// -----

func.func @f(%m: memref<4x6xf32>, %i: index) {
  // expected-error @+1 {{does not give the sizes}}
  %0 = memref.reinterpret_cast %m to offset: [0], sizes: [3], strides: [2] : memref<4x6xf32> to memref<3xf32>
  return
}

// -----

func.func @f(%m: memref<4x6xf32>, %i: index) {
  // expected-error @+1 {{product of its group}}
  %0 = memref.collapse_shape %m [[0, 1]] : memref<4x6xf32> into memref<20xf32>
  return
}

// -----

func.func @f(%m: memref<4x6xf32, strided<[8, 1]>>) {
  // expected-error @+1 {{not contiguous}}
  %0 = memref.collapse_shape %m [[0, 1]] : memref<4x6xf32, strided<[8, 1]>> into memref<24xf32>
  return
}

// -----

func.func @f(%m: memref<4x6xf32>, %i: index) {
  // expected-error @+1 {{needs a permutation}}
  %0 = memref.transpose %m (i, j) -> (i, i) : memref<4x6xf32> to memref<4x4xf32>
  return
}

// -----

func.func @f(%m: memref<4x6xf32>, %i: index) {
  // expected-error @+1 {{no global of its module}}
  %0 = memref.get_global @missing : memref<4xf32>
  return
}

// -----

func.func @f(%m: memref<4xf32, strided<[2]>>, %i: index) {
  // expected-error @+1 {{stride 1}}
  %0 = vector.load %m[%i] : memref<4xf32, strided<[2]>>, vector<2xf32>
  return
}

// -----

func.func @f(%v: vector<2xf32>) {
  // expected-error @+1 {{position below 2}}
  %0 = vector.extract %v[2] : f32 from vector<2xf32>
  return
}

// -----

func.func @f(%v: vector<2xf32>) {
  // expected-error @+1 {{cannot combine 'f32' by 'xor'}}
  %0 = vector.reduction <xor>, %v : vector<2xf32> into f32
  return
}
