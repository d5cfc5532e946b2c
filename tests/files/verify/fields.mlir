// RUN: terrace opt %s --allow-unregistered-dialect
// RUN: not mlir-opt-22 %s --allow-unregistered-dialect

func.func @f(%a: i32) {
  // expected-error @+1 {{'arith.addi' op needs 2 operands, but has 1}}
  %0 = "arith.addi"(%a) : (i32) -> i32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{'arith.addi' op needs 1 result, but has 0}}
  "arith.addi"(%a, %a) : (i32, i32) -> ()
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{'arith.addi' op needs 0 regions, but has 1}}
  %0 = "arith.addi"(%a, %a) ({}) : (i32, i32) -> i32
  return
}

// -----

func.func @f(%a: i32, %b: i64) {
  // expected-error @+1 {{'arith.addi' op needs 'rhs' to have type 'i32', but it is 'i64'}}
  %0 = "arith.addi"(%a, %b) : (i32, i64) -> i32
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{'arith.addi' op needs 'lhs' to be a signless integer or index, or a vector or tensor of them, but it is 'f32'}}
  %0 = arith.addi %x, %x : f32
  return
}

// -----

func.func @f(%a: si32) {
  // expected-error @+1 {{'arith.addi' op needs 'lhs' to be a signless integer or index, or a vector or tensor of them, but it is 'si32'}}
  %0 = arith.addi %a, %a : si32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{'arith.cmpi' op needs the attribute 'predicate'}}
  %0 = "arith.cmpi"(%a, %a) : (i32, i32) -> i1
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{'arith.cmpi' op needs 'predicate' to be one of eq, ne, slt, sle, sgt, sge, ult, ule, ugt, uge, not 10 : i64}}
  %0 = "arith.cmpi"(%a, %a) <{predicate = 10}> : (i32, i32) -> i1
  return
}

// -----

func.func @f(%v: vector<2xi32>) {
  // expected-error @+1 {{'arith.cmpi' op needs 'result' to have type 'vector<2xi1>', but it is 'i1'}}
  %0 = "arith.cmpi"(%v, %v) <{predicate = 0}> : (vector<2xi32>, vector<2xi32>) -> i1
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{'arith.addi' op needs 'overflowFlags' to be a `#arith.overflow`, not 1 : i64}}
  %0 = "arith.addi"(%a, %a) <{overflowFlags = 1}> : (i32, i32) -> i32
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{'arith.constant' op needs 'value' to have type 'i64'}}
  %0 = "arith.constant"() <{value = 1 : i32}> : () -> i64
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{'cf.br' op has too few successors}}
  "cf.br"() : () -> ()
}
