// RUN: terrace opt %s --allow-unregistered-dialect
// RUN: not mlir-opt-22 %s --allow-unregistered-dialect

func.func @f() {
  // expected-error @+1 {{there is no op 'arith.addx'; did you mean 'arith.addf'?}}
  arith.addx
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{there is no op 'addi'; did you mean 'arith.addi'?}}
  %0 = addi %a, %a : i32
  return
}

// -----

// expected-error @+1 {{there is no op 'arith.nothing'}}
"arith.nothing"() : () -> ()

// -----

// expected-error @+1 {{there is no op ''}}
""() : () -> ()

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{expected ',', found '%a'}}
  %0 = arith.addi %a %a : i32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{use of undeclared SSA value name %b}}
  %0 = arith.addi %a, %b : i32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{%a is used as 'i64', but its type is 'i32'}}
  %0 = arith.addi %a, %a : i64
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{redefinition of SSA value %a}}
  %a = arith.addi %a, %a : i32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{'arith.addi' has 1 result, not 2}}
  %0, %1 = arith.addi %a, %a : i32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{there is no %a#1}}
  %0 = arith.addi %a#1, %a : i32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{expected one of eq, ne, slt, sle, sgt, sge, ult, ule, ugt, uge, found 'less'}}
  %0 = arith.cmpi less, %a, %a : i32
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{this gives 0 types for 1 value}}
  "a.op"(%a) : () -> ()
  return
}

// -----

// expected-error @+1 {{a name stands for at least one result}}
%0:0 = "a.op"() : () -> ()

// -----

"a.op"(%0) : (i32) -> ()
// expected-error @+1 {{%0 is defined as 'f32', but was used as 'i32'}}
%0 = "a.op"() : () -> f32

// -----

func.func @f() {
  // expected-error @+1 {{the block ^missing is not defined}}
  cf.br ^missing
}

// -----

func.func @f() {
  cf.br ^a
^a:
  return
// expected-error @+1 {{redefinition of block ^a}}
^a:
  return
}

// -----

func.func @f(%a: i32) {
// expected-error @+1 {{this entry block has its arguments already, so it cannot have a label}}
^entry:
  return
}

// -----

%0 = "a.op"() : () -> i32
func.func @f() {
  // expected-error @+1 {{use of undeclared SSA value name %0}}
  "a.op"(%0) : (i32) -> ()
  return
}

// -----

func.func @f() {
  "a.op"() ({
    %0 = "a.op"() : () -> i32
  }) : () -> ()
  // expected-error @+1 {{use of undeclared SSA value name %0}}
  "a.op"(%0) : (i32) -> ()
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @+1 {{'cf.cond_br' op needs 'operandSegmentSizes' to be an array<i32> of 3 sizes that add up to 1}}
  "cf.cond_br"(%c)[^a, ^a] : (i1) -> ()
^a:
  return
}

// -----

// expected-error @+1 {{either every argument has a name, or none has}}
func.func @f(%a: i32, f32)

// -----

// expected-error @+1 {{'func.func' op needs the arguments of its entry block to have the types (i32), not ()}}
func.func @f(i32) {
  return
}

// -----

// expected-error @+1 {{a function's body cannot be empty}}
func.func private @f() {}

// -----

// expected-error @+1 {{the alias '#nowhere' is not defined}}
"a.op"() : () -> () loc(#nowhere)

// -----

// expected-error @+1 {{expected an op, found '}'}}
}
