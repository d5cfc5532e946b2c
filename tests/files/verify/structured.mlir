// RUN: terrace opt %s
// RUN: not mlir-opt-22 %s
func.func @f(%n: index, %c: i1) {
  // expected-error @+1 {{positive index}}
  affine.for %i = 0 to 4 step -1 {
  }
  return
}

// -----

func.func @f(%n: index, %c: i1) {
  // expected-error @+1 {{needs 'min' before it}}
  affine.for %i = 0 to affine_map<()[s] -> (s, 4)>()[%n] {
  }
  return
}

// -----

func.func @f(%n: index, %c: i1) {
  // expected-error @+1 {{expected 1 dimensions and 0 symbols}}
  %0 = affine.apply affine_map<(d) -> (d)>()[%n]
  return
}

// -----

func.func @f(%n: index, %c: i1) {
  // expected-error @+1 {{cannot apply a map of 2 results}}
  %0 = affine.apply affine_map<(d) -> (d, d)>(%n)
  return
}

// -----

func.func @f(%n: index, %c: i1) {
  // expected-error @+1 {{what it gives}}
  %0 = affine.for %i = 0 to 4 iter_args(%a = %n) -> index {
  }
  return
}

// -----

func.func @f(%n: index, %c: i1) {
  // expected-error @+1 {{a reduction for each result}}
  %0 = affine.parallel (%i) = (0) to (4) reduce ("addf") -> index {
    affine.yield %i : index
  }
  return
}

// -----

func.func @f(%n: index, %c: i1) {
  // expected-error @+1 {{needs an 'else'}}
  %0 = scf.if %c -> index {
    scf.yield %n : index
  }
  return
}

// -----

func.func @f(%n: index, %c: i1) {
  // expected-error @+1 {{has the case 1 twice}}
  scf.index_switch %n
  case 1 {
  }
  case 1 {
  }
  default {
  }
  return
}

// -----

func.func @f(%n: index, %c: i1) {
  // expected-error @+1 {{end in 'scf.condition'}}
  scf.while : () -> () {
    scf.yield
  } do {
    scf.yield
  }
  return
}

// -----

func.func @f(%n: index, %c: i1) {
  // expected-error @+1 {{two bounds and a step}}
  scf.parallel (%i) = (%n, %n) to (%n) step (%n) {
  }
  return
}
