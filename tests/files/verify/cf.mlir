// RUN: terrace opt %s --allow-unregistered-dialect
// RUN: not mlir-opt-22 %s --allow-unregistered-dialect

func.func @f(%a: i32) {
  // expected-error @+1 {{'cf.cond_br' op needs 'condition' to have type 'i1', but it is 'i32'}}
  "cf.cond_br"(%a)[^a, ^a] <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i32) -> ()
^a:
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @+1 {{'cf.cond_br' op needs two weights}}
  cf.cond_br %c weights([1]), ^a, ^a
^a:
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{'cf.switch' op needs 'flag' to be an integer, but it is 'f32'}}
  cf.switch %x : f32, [default: ^a]
^a:
  return
}

// -----

func.func @f(%a: i8) {
  // expected-error @+1 {{expected an integer}}
  cf.switch %a : i8, [default: ^a, 1.5: ^a]
^a:
  return
}
