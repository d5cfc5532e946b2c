// RUN: terrace opt %s
// CHECK-LABEL: func.func @main
// CHECK-NEXT: %[[SIX:.*]] = arith.constant 6
// CHECK: arith.muli %[[SIX]]
// RESULT: -42
// RESULT: 0.5
func.func @main() -> (i32, f64) {
  %a = arith.constant 6 : i32
  %b = arith.constant -7 : i32
  %c = arith.muli %a, %b : i32
  %h = arith.constant 0.5 : f64
  return %c, %h : i32, f64
}

// -----

// RUN: terrace run %s --engine interp --entry nothing
// expected-error @unknown {{there is no function 'nothing'}}
module {} loc(unknown)
