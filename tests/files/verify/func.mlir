// RUN: terrace opt %s --allow-unregistered-dialect
// RUN: not mlir-opt-22 %s --allow-unregistered-dialect

// expected-error @+1 {{'func.func' op has no body, so it has to be private}}
func.func @f()

// -----

func.func @f() -> i32 {
  // expected-error @+1 {{'func.return' op needs what it returns to have the types (i32), not ()}}
  return
}

// -----

func.func @f(%a: i64) -> i32 {
  // expected-error @+1 {{'func.return' op needs what it returns to have the types (i32), not (i64)}}
  return %a : i64
}

// -----

func.func @f() {
  // expected-error @+1 {{'func.call' op refers to @missing, which is not a function}}
  call @missing() : () -> ()
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{'func.call' op needs its arguments to have the types (i32), not ()}}
  call @f() : () -> ()
  return
}

// -----

func.func @f(%a: i32) {
  %0 = arith.constant 1 : i8
  // expected-error @+1 {{'func.call' op needs its arguments to have the types (i32), not (i8)}}
  call @f(%0) : (i8) -> ()
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{'func.call' op needs its results to have the types (), not (i32)}}
  %0 = call @f() : () -> i32
  return
}

// -----

module @m {}
func.func @f() {
  // expected-error @+1 {{'func.call' op refers to @m, which is not a function}}
  call @m() : () -> ()
  return
}

// -----

func.func private @g()
module {
func.func @f() {
  // expected-error @+1 {{'func.call' op refers to @g, which is not a function}}
  call @g() : () -> ()
  return
}
}

// -----

func.func @f() {
  // expected-error @+1 {{'func.constant' op refers to @missing, which is not a function}}
  %0 = constant @missing : () -> ()
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{'func.constant' op refers to a function of another type}}
  %0 = constant @f : () -> i32
  return
}

// -----

func.func @f(%g: (i32) -> ()) {
  // expected-error @+1 {{'func.call_indirect' op needs its arguments to have the types (i32), not ()}}
  "func.call_indirect"(%g) : ((i32) -> ()) -> ()
  return
}

// -----

// expected-error @+1 {{'func.func' op needs the arguments of its entry block to have the types (i32), not ()}}
"func.func"() <{sym_name = "f", function_type = (i32) -> ()}> ({
  "func.return"() : () -> ()
}) : () -> ()

// -----

// expected-error @+1 {{'func.func' op needs 'function_type' to be a function}}
"func.func"() <{sym_name = "f", function_type = i32, sym_visibility = "private"}> ({}) : () -> ()

// -----

// expected-error @+1 {{'func.func' op needs 0 entries in 'arg_attrs'}}
"func.func"() <{sym_name = "f", function_type = () -> (), sym_visibility = "private", arg_attrs = [{a.b}]}> ({}) : () -> ()

// -----

// expected-error @+1 {{'func.func' op needs its visibility to be public, private or nested}}
"func.func"() <{sym_name = "f", function_type = () -> (), sym_visibility = "secret"}> ({}) : () -> ()
