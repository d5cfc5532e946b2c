// What only older MLIR reads gets a message with today's spelling.
// RUN: not terrace opt %s 2>&1
// CHECK: it is now 'arith.maximumf' or 'arith.maxnumf'
func.func @f(%a: f32, %n: i32, %v: vector<4xf32>, %m: memref<?xf32>) {
  %x = arith.maxf %a, %a : f32
  return
}

// -----

// CHECK: it is now 'arith.extsi'
func.func @f(%a: f32, %n: i32, %v: vector<4xf32>, %m: memref<?xf32>) {
  %x = std.sexti %n : i32 to i64
  return
}

// -----

// CHECK: did you mean 'arith.addf'?
func.func @f(%a: f32, %n: i32, %v: vector<4xf32>, %m: memref<?xf32>) {
  %x = addf %a, %a : f32
  return
}

// -----

// CHECK: a number is now an 'arith.constant'
func.func @f(%a: f32, %n: i32, %v: vector<4xf32>, %m: memref<?xf32>) {
  %x = constant 1 : i32
  return
}

// -----

// CHECK: it is now 'vector.broadcast'
func.func @f(%a: f32, %n: i32, %v: vector<4xf32>, %m: memref<?xf32>) {
  %x = vector.splat %a : vector<4xf32>
  return
}

// -----

// CHECK: its types are now written ': ELEMENT from VECTOR'
func.func @f(%a: f32, %n: i32, %v: vector<4xf32>, %m: memref<?xf32>) {
  %x = vector.extract %v[0] : vector<4xf32>
  return
}

// -----

// CHECK: its kind is now written as in '<add>'
func.func @f(%a: f32, %n: i32, %v: vector<4xf32>, %m: memref<?xf32>) {
  %x = vector.reduction "add", %v : vector<4xf32> into f32
  return
}

// -----

// CHECK: the dimension is now a value
func.func @f(%a: f32, %n: i32, %v: vector<4xf32>, %m: memref<?xf32>) {
  %x = memref.dim %m, 0 : memref<?xf32>
  return
}

// -----

// CHECK: now written 'strided<[STRIDES], offset: OFFSET>'
func.func @f(%a: f32, %n: i32, %v: vector<4xf32>, %m: memref<?xf32>) {
  %x = memref.alloc() : memref<4xf32, offset: 1, strides: [2]>
  return
}

// -----

// CHECK: it is now 'scf.if'
func.func @f(%a: f32, %n: i32, %v: vector<4xf32>, %m: memref<?xf32>) {
  loop.if %n {}
  return
}

// -----

// CHECK: the alias '!old' is now defined without the word 'type'
!old = type i32
