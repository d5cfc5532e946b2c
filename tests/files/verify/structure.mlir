// RUN: terrace opt %s --allow-unregistered-dialect
// RUN: not mlir-opt-22 %s --allow-unregistered-dialect

func.func @f(%a: i32) {
  // expected-error @+1 {{'arith.addi' op ends a block, but is not a terminator}}
  %0 = arith.addi %a, %a : i32
}

// -----

// expected-error @+1 {{'func.func' op has a block with no terminator}}
func.func @f(%a: i32) {
}

// -----

func.func @f() {
  // expected-error @+1 {{'func.return' op must be the last op of its block}}
  return
  return
}

// -----

// expected-error @+1 {{'func.func' op has a block with no terminator}}
func.func @f() {
  cf.br ^a
^a:
}

// -----

// expected-error @+1 {{'func.return' op must be directly inside 'func.func'}}
func.return

// -----

func.func @f() {
^entry:
  // expected-error @+1 {{'cf.br' op branches to the entry block of its region}}
  cf.br ^entry
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{'cf.br' op passes 1 value to successor #0, which takes 0}}
  cf.br ^a(%a : i32)
^a:
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{'cf.br' op passes 'i32' as argument #0 of successor #0, not 'f32'}}
  cf.br ^a(%a : i32)
^a(%x: f32):
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{operand #0 does not dominate this use}}
  %0 = arith.addi %1, %a : i32
  %1 = arith.addi %a, %a : i32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{operand #0 does not dominate this use}}
  %0 = arith.addi %0, %a : i32
  return
}

// -----

func.func @f(%c: i1) -> i32 {
  cf.cond_br %c, ^a, ^b
^a:
  %0 = arith.constant 1 : i32
  cf.br ^b
^b:
  // expected-error @+1 {{operand #0 does not dominate this use}}
  return %0 : i32
}

// -----

func.func @f(%c: i1) {
  %0 = scf.if %c -> i1 {
    // expected-error @+1 {{operand #0 does not dominate this use}}
    scf.yield %0 : i1
  } else {
    scf.yield %c : i1
  }
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @+1 {{'scf.if' op needs its blocks to end in 'scf.yield', not 'func.return'}}
  scf.if %c {
    func.return
  }
  return
}

// -----

func.func private @f()
// expected-error @+1 {{redefinition of symbol named 'f'}}
func.func private @f()

// -----

// expected-error @+1 {{'builtin.module' op needs region #0 to have at most one block}}
"builtin.module"() ({
^a:
^b:
}) : () -> ()

// -----

// expected-error @+1 {{'builtin.module' op needs one block without arguments}}
"builtin.module"() ({
^a(%x: i32):
}) : () -> ()

// -----

// expected-error @+1 {{'builtin.module' op needs its visibility to be public, private or nested}}
module attributes {sym_visibility = "secret", sym_name = "m"} {}

// -----

func.func @f() {
  // expected-error @+1 {{'func.func' op defines a symbol, so it must be directly inside a module}}
  func.func private @inner()
  return
}
