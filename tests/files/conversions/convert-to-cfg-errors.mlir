// RUN: terrace opt %s --convert-to-cfg

func.func @affine_first(%m: memref<4xf32>) -> f32 {
  // expected-error @+1 {{'affine.load' op has no lowering}}
  %x = affine.load %m[0] : memref<4xf32>
  return %x : f32
}

// -----

func.func @tiled(%m: memref<8xf32, affine_map<(i) -> (i floordiv 4, i mod 4)>>, %i: index) -> f32 {
  // expected-error @+1 {{whose rank or strides are not known}}
  %x = memref.load %m[%i] : memref<8xf32, affine_map<(i) -> (i floordiv 4, i mod 4)>>
  return %x : f32
}

// -----

func.func @plane(%m: memref<4x4xf32>, %i: index) -> vector<2x2xf32> {
  // expected-error @+1 {{unless its vector has one dimension}}
  %x = vector.load %m[%i, %i] : memref<4x4xf32>, vector<2x2xf32>
  return %x : vector<2x2xf32>
}

// -----

func.func @nested(%m: memref<memref<f32>>) -> memref<f32> {
  // expected-error @+1 {{has no lowering for the elements of 'memref<memref<f32>>'}}
  %x = memref.load %m[] : memref<memref<f32>>
  return %x : memref<f32>
}

// -----

func.func private @free(%m: memref<f32>) {
  // expected-error @+1 {{needs C's 'free', but the module's own @free hides that}}
  memref.dealloc %m : memref<f32>
  return
}

// -----

func.func private @_mlir_ciface_f()
// expected-error @+1 {{needs the name @_mlir_ciface_f for its C interface}}
func.func @f() attributes {llvm.emit_c_interface} {
  return
}

// -----

func.func @free(%buffer: memref<?xi32>) {
  // expected-error @below {{needs C's 'free', but the module's own @free hides that}}
  memref.dealloc %buffer : memref<?xi32>
  return
}
