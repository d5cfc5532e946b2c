// RUN: terrace opt %s --irdl-file=%S/inputs/shapes.irdl.mlir --allow-unregistered-dialect
// RUN: not mlir-opt-22 %s --irdl-file=%S/inputs/shapes.irdl.mlir --allow-unregistered-dialect
func.func @f(%p: !shapes.point<f32>, %q: !shapes.point<f64>, %n: i8) {
  // expected-error @+1 {{in 'to': expected '!shapes.point<f32>', but got '!shapes.point<f64>'}}
  %0 = "shapes.distance"(%p, %q) : (!shapes.point<f32>, !shapes.point<f64>) -> f32
  return
}

// -----

func.func @f(%p: !shapes.point<f32>, %q: !shapes.point<f64>, %n: i8) {
  // expected-error @+1 {{in 'length': expected 'f32', but got 'f64'}}
  %0 = "shapes.distance"(%p, %p) : (!shapes.point<f32>, !shapes.point<f32>) -> f64
  return
}

// -----

func.func @f(%p: !shapes.point<f32>, %q: !shapes.point<f64>, %n: i8) {
  // expected-error @+1 {{in 'from': expected '!shapes.point', but got 'i8'}}
  %0 = "shapes.distance"(%n, %n) : (i8, i8) -> i8
  return
}

// -----

func.func @f(%p: !shapes.point<f32>, %q: !shapes.point<f64>, %n: i8) {
  // expected-error @+1 {{needs 2 operands, but has 1}}
  %0 = "shapes.distance"(%p) : (!shapes.point<f32>) -> f32
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{there is no op 'shapes.circle'}}
  "shapes.circle"() : () -> ()
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs the attribute 'label'}}
  "shapes.path"() {operandSegmentSizes = array<i32: 0, 0>, resultSegmentSizes = array<i32: 0, 0>} : () -> ()
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{in 'label': expected '#shapes.label'}}
  "shapes.path"() {label = 1, operandSegmentSizes = array<i32: 0, 0>, resultSegmentSizes = array<i32: 0, 0>} : () -> ()
  return
}

// -----

func.func @f(%p: !shapes.point<f32>, %q: !shapes.point<f64>, %n: i8) {
  // expected-error @+1 {{do not fit its definition}}
  "shapes.path"(%n, %n) {label = #shapes.label<"a">, operandSegmentSizes = array<i32: 0, 2>, resultSegmentSizes = array<i32: 0, 0>} : (i8, i8) -> ()
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs 'resultSegmentSizes'}}
  %0 = "shapes.path"() {label = #shapes.label<"a">, operandSegmentSizes = array<i32: 0, 0>, resultSegmentSizes = array<i32: 0, 0>} : () -> i8
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs 1 block in 'body', not 0}}
  "shapes.each"() ({}) : () -> ()
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{in 'body': expected 'index', but got 'i8'}}
  "shapes.each"() ({ ^body(%i: i8): "other.end"() : () -> () }) : () -> ()
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs 1 argument in 'body', not 0}}
  "shapes.each"() ({ "other.end"() : () -> () }) : () -> ()
  return
}

// -----

// expected-error @+1 {{the parameter 'element' does not fit: 'i8' fits none of the 2 alternatives}}
func.func private @f(!shapes.point<i8>)

// -----

// expected-error @+1 {{the parameter 'text' does not fit}}
module attributes {my.label = #shapes.label<1>} {}

// -----

// RUN: terrace opt %s --irdl-file=%S/inputs/shapes.irdl.mlir --allow-unregistered-dialect
// RUN: mlir-opt-22 %s --irdl-file=%S/inputs/shapes.irdl.mlir --allow-unregistered-dialect
func.func @f(%p: !shapes.point<f32>, %q: !shapes.point<f64>, %n: i8) {
  %0 = "shapes.distance"(%p, %p) : (!shapes.point<f32>, !shapes.point<f32>) -> f32
  %1:2 = "shapes.path"(%q, %q, %n) {label = #shapes.label<"a">, operandSegmentSizes = array<i32: 2, 1>, resultSegmentSizes = array<i32: 1, 1>}
    : (!shapes.point<f64>, !shapes.point<f64>, i8) -> (!shapes.point<f64>, i8)
  "shapes.each"() ({
  ^body(%i: index):
    "other.end"() : () -> ()
  }) : () -> ()
  return
}
// CHECK: "shapes.distance"(%arg0, %arg0)
// CHECK: #shapes.label<"a">
// CHECK: "shapes.each"

// -----

// RUN: { echo // Respelled; cat %S/inputs/shapes.irdl.mlir; } >%t.mlir && bash %S/../text/inputs/like-mlir.sh %t.mlir

// -----

// RUN: not terrace opt /dev/null --irdl-file %s 2>&1
// CHECK: error: 'irdl.dialect' op defines 'arith', which exists already
irdl.dialect @arith

// -----

// RUN: not terrace opt /dev/null --irdl-file %s 2>&1
// CHECK: error: there is no 'irdl.dialect' to load
module {}

// -----

// RUN: not terrace opt /dev/null --irdl-file %s 2>&1
// CHECK: error: 'irdl.base' op names '!builtin.intger', which does not exist; did you mean '!builtin.integer'?
irdl.dialect @d { irdl.type @t { %0 = irdl.base "!builtin.intger" } }

// -----

// RUN: not terrace opt /dev/null --irdl-file %s 2>&1
// CHECK: error: 'irdl.base' op refers to @d::@u, which is no type or attribute
irdl.dialect @d { irdl.type @t { %0 = irdl.base @d::@u } }

// -----

// RUN: not terrace opt /dev/null --irdl-file %s 2>&1
// CHECK: error: 'irdl.parametric' op gives 1 parameter, but '!d.t' has 0
irdl.dialect @d { irdl.type @t { %0 = irdl.any  %1 = irdl.parametric @t<%0> } }

// -----

// RUN: not terrace opt /dev/null --irdl-file %s 2>&1
// CHECK: error: 'irdl.parameters' op has two fields called 'a'
irdl.dialect @d { irdl.type @t { %0 = irdl.any  irdl.parameters(a: %0, a: %0) } }
