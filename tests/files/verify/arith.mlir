// RUN: terrace opt %s --allow-unregistered-dialect
// RUN: not mlir-opt-22 %s --allow-unregistered-dialect

func.func @f(%a: i32) {
  // expected-error @+1 {{'arith.extsi' op needs a wider result, but casts 'i32' to 'i32'}}
  %0 = arith.extsi %a : i32 to i32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{'arith.trunci' op needs a narrower result, but casts 'i32' to 'i64'}}
  %0 = arith.trunci %a : i32 to i64
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @+1 {{'arith.extui' op needs 'input' to be a signless integer, or a vector or tensor of them, but it is 'index'}}
  %0 = arith.extui %i : index to i64
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{'arith.extf' op needs a wider result, but casts 'f32' to 'f16'}}
  %0 = arith.extf %x : f32 to f16
  return
}

// -----

func.func @f(%x: f16) {
  // expected-error @+1 {{'arith.truncf' op needs a narrower result, but casts 'f16' to 'bf16'}}
  %0 = arith.truncf %x : f16 to bf16
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{'arith.bitcast' op needs a result of the same width, but casts 'f32' to 'i64'}}
  %0 = arith.bitcast %x : f32 to i64
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{'arith.index_cast' op needs index on exactly one side, but casts 'i32' to 'i64'}}
  %0 = arith.index_cast %a : i32 to i64
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @+1 {{'arith.sitofp' op needs 'input' to be a signless integer, or a vector or tensor of them, but it is 'index'}}
  %0 = arith.sitofp %i : index to f32
  return
}

// -----

func.func @f(%v: vector<2xi32>) {
  // expected-error @+1 {{'arith.extsi' op cannot change the shape of 'vector<2xi32>' to that of 'vector<3xi64>'}}
  %0 = arith.extsi %v : vector<2xi32> to vector<3xi64>
  return
}

// -----

func.func @f(%v: vector<2xi32>) {
  // expected-error @+1 {{'arith.sitofp' op cannot change the shape of 'vector<2xi32>' to that of 'f32'}}
  %0 = arith.sitofp %v : vector<2xi32> to f32
  return
}

// -----

func.func @f(%m: vector<3xi1>, %v: vector<2xi32>) {
  // expected-error @+1 {{'arith.select' op needs its condition to be i1 or to have the shape of 'vector<2xi32>'}}
  %0 = arith.select %m, %v, %v : vector<3xi1>, vector<2xi32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{'arith.constant' op needs a signless integer type}}
  %0 = arith.constant 1 : si32
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{'arith.constant' op cannot tell the type of 'result' from the types given}}
  %0 = arith.constant "text"
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{'arith.constant' op needs one value for a scalable vector}}
  %0 = arith.constant dense<[1, 2]> : vector<[2]xi32>
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{'math.sqrt' op needs 'operand' to be a float, or a vector or tensor of them, but it is 'i32'}}
  %0 = math.sqrt %a : i32
  return
}

// -----

func.func @f(%x: f32, %v: vector<2xi32>) {
  // expected-error @+1 {{'math.fpowi' op needs operands of one shape}}
  %0 = math.fpowi %x, %v : f32, vector<2xi32>
  return
}
