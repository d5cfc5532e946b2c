// RUN: terrace opt %s --arith-expand

// Every dividend of eight bits, by divisors that are constant and by those that are not.
// CHECK-NOT: {{floordiv|ceildiv}}
// RESULT: 7854125336787226051
func.func @mix(%h: i64, %x: i8) -> i64 {
  %prime = arith.constant 1099511628211 : i64
  %wide = arith.extui %x : i8 to i64
  %scaled = arith.muli %h, %prime : i64
  %next = arith.addi %scaled, %wide : i64
  return %next : i64
}
func.func @by(%h: i64, %a: i8, %b: i8) -> i64 {
  %floor = arith.floordivsi %a, %b : i8
  %ceil = arith.ceildivsi %a, %b : i8
  %unsigned = arith.ceildivui %a, %b : i8
  %0 = call @mix(%h, %floor) : (i64, i8) -> i64
  %1 = call @mix(%0, %ceil) : (i64, i8) -> i64
  %2 = call @mix(%1, %unsigned) : (i64, i8) -> i64
  return %2 : i64
}
func.func @main() -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %count = arith.constant 256 : i64
  %eight = arith.constant 8 : i8
  %seven = arith.constant 7 : i8
  %negative = arith.constant -3 : i8
  %least = arith.constant -128 : i8
  %hash = scf.for %i = %zero to %count step %one iter_args(%h = %one) -> i64 : i64 {
    %a = arith.trunci %i : i64 to i8
    %floor = arith.floordivsi %a, %eight : i8
    %ceil = arith.ceildivsi %a, %eight : i8
    %0 = func.call @mix(%h, %floor) : (i64, i8) -> i64
    %1 = func.call @mix(%0, %ceil) : (i64, i8) -> i64
    %2 = func.call @by(%1, %a, %seven) : (i64, i8, i8) -> i64
    %3 = func.call @by(%2, %a, %negative) : (i64, i8, i8) -> i64
    %4 = func.call @by(%3, %a, %least) : (i64, i8, i8) -> i64
    scf.yield %4 : i64
  }
  return %hash : i64
}
