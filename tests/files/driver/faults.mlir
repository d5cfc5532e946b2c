// RUN: terrace run %s --engine interp -p ''
// RUN: terrace run %s --engine interp -O0
func.func @main() -> i32 {
  %zero = arith.constant 0 : i32
  // expected-error @+1 {{divides by zero}}
  %q = arith.remui %zero, %zero : i32
  return %q : i32
}

// -----

func.func @main() -> i8 {
  %least = arith.constant -128 : i8
  %minus_one = arith.constant -1 : i8
  // expected-error @+1 {{it divides the least number by -1}}
  %q = arith.divsi %least, %minus_one : i8
  return %q : i8
}

// -----

func.func @main() -> f32 {
  %m = memref.alloc() : memref<4xf32>
  %four = arith.constant 4 : index
  // expected-error @+1 {{out of bounds}}
  %x = memref.load %m[%four] : memref<4xf32>
  return %x : f32
}

// -----

// RUN: terrace run %s --engine interp -p ''
func.func @main() -> f32 {
  %m = memref.alloc() : memref<4x4xf32>
  // expected-error @+1 {{is out of bounds: [0, 4] in a memref of sizes [4, 4]}}
  %x = affine.load %m[0, 4] : memref<4x4xf32>
  return %x : f32
}

// -----

func.func @main() -> f32 {
  %m = memref.alloc() : memref<f32>
  memref.dealloc %m : memref<f32>
  // expected-error @+1 {{uses memory after it was freed}}
  %x = memref.load %m[] : memref<f32>
  return %x : f32
}

// -----

func.func @main() {
  %m = memref.alloc() : memref<f32>
  memref.dealloc %m : memref<f32>
  // expected-error @+1 {{frees memory that is freed already}}
  memref.dealloc %m : memref<f32>
  return
}

// -----

func.func @main() {
  %m = memref.alloca() : memref<f32>
  // expected-error @+1 {{frees memory that was not allocated on the heap}}
  memref.dealloc %m : memref<f32>
  return
}

// -----

func.func @escape() -> memref<f32> {
  %m = memref.alloca() : memref<f32>
  return %m : memref<f32>
}
func.func @main() -> f32 {
  %m = call @escape() : () -> memref<f32>
  // expected-error @+1 {{uses stack memory after its scope ended}}
  %x = memref.load %m[] : memref<f32>
  return %x : f32
}

// -----

memref.global constant @one : memref<i8> = dense<1>
func.func @main() {
  %m = memref.get_global @one : memref<i8>
  %two = arith.constant 2 : i8
  // expected-error @+1 {{writes to a constant}}
  memref.store %two, %m[] : memref<i8>
  return
}

// -----

func.func @main() {
  %no = arith.constant false
  // expected-error @+1 {{failed: it must hold}}
  cf.assert %no, "it must hold"
  return
}

// -----

func.func @main() {
  %width = arith.constant 8 : i8
  %poison = arith.shli %width, %width : i8
  %c = arith.cmpi eq, %poison, %width : i8
  // expected-error @+1 {{depends on an undefined value}}
  cf.cond_br %c, ^done, ^done
^done:
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{calls nest more than 50000 deep}}
  call @main() : () -> ()
  return
}

// -----

func.func private @outside()
func.func @main() {
  // expected-error @+1 {{the interpreter has no body for 'outside'}}
  call @outside() : () -> ()
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{'arith.constant' op cannot be interpreted}}
  %wide = arith.constant 1 : i128
  return
}

// -----

// RUN: terrace run %s --engine interp -p ''
func.func @main() {
  // expected-error @+1 {{cannot allocate 8000000000000 bytes: the interpreter's limit is 4 GiB at once}}
  %m = memref.alloc() : memref<1000000000000xf64>
  return
}
