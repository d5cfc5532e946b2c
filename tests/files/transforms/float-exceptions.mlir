// A division leaves only the loop that is sure to run it, unless its flags give exceptions up.
// RUN: terrace opt %s --loop-invariant-code-motion
// CHECK-LABEL: @sum
// CHECK-DAG: arith.mulf
// CHECK-DAG: arith.subf
// CHECK: affine.for
// CHECK-NEXT: arith.divf
// CHECK-NEXT: affine.for
// CHECK-NEXT: scf.if
// CHECK-NEXT: math.log
// RESULT: 6
func.func @sum(%n: index, %x: f64, %c: i1) -> f64 {
  %zero = arith.constant 0.0 : f64
  %outer = affine.for %i = 0 to %n iter_args(%a = %zero) -> f64 {
    %inner = affine.for %j = 0 to 3 iter_args(%b = %a) -> f64 {
      %quotient = arith.divf %x, %x : f64
      %square = arith.mulf %x, %x fastmath<fast> : f64
      %nothing = arith.subf %square, %square fastmath<fast> : f64
      %term = scf.if %c -> f64 {
        %logarithm = math.log %x : f64
        scf.yield %logarithm : f64
      } else {
        scf.yield %nothing : f64
      }
      %part = arith.addf %term, %quotient : f64
      %next = arith.addf %b, %part : f64
      affine.yield %next : f64
    }
    affine.yield %inner : f64
  }
  return %outer : f64
}

func.func @main() -> i32 {
  %n = arith.constant 2 : index
  %x = arith.constant 4.0 : f64
  %c = arith.constant false
  %sum = call @sum(%n, %x, %c) : (index, f64, i1) -> f64
  %whole = arith.fptosi %sum : f64 to i32
  return %whole : i32
}

// -----

// If-conversion masks the input of a chain, and nothing between its ops.
// RUN: terrace opt %s -p 'if-convert{force=true}'
// CHECK-LABEL: @scaled
// CHECK: %[[NAN:.*]] = arith.constant 0x7FF8000000000000
// CHECK-NEXT: %[[X:.*]] = arith.select %arg1, %arg0, %[[NAN]]
// CHECK-NEXT: %[[Q:.*]] = arith.divf %{{.*}}, %[[X]]
// CHECK-NEXT: arith.mulf %[[Q]]
// RESULT: 16
func.func @scaled(%x: f64, %c: i1) -> f64 {
  %eight = arith.constant 8.0 : f64
  cf.cond_br %c, ^compute, ^join(%x : f64)
^compute:
  %quotient = arith.divf %eight, %x : f64
  %product = arith.mulf %quotient, %eight : f64
  cf.br ^join(%product : f64)
^join(%result: f64):
  return %result : f64
}

func.func @main() -> i32 {
  %x = arith.constant 4.0 : f64
  %c = arith.constant true
  %scaled = call @scaled(%x, %c) : (f64, i1) -> f64
  %whole = arith.fptosi %scaled : f64 to i32
  return %whole : i32
}
