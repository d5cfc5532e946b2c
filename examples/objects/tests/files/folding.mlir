// RUN: terrace opt %s --canonicalize --egraph --fold-ranges --canonicalize

// A constant's field, a second redefinition, an impossible class test and boxes made for a compare all go.
// CHECK-LABEL: @f(%arg0: !objects.ref)
// CHECK-NOT: objects.
// CHECK: objects.redefine %arg0 as 0 to 1
// CHECK-NOT: objects.
// CHECK: objects.unbox
// CHECK-NOT: objects.
// CHECK: arith.cmpi eq
// CHECK-NOT: objects.
// CHECK: return %c20_i64, %false
// RESULT: 20
// RESULT: 0
// RESULT: 1
func.func @f(%object: !objects.ref) -> (i64, i1, i1) {
  %pair = objects.constant 2 [10, 20]
  %field = objects.field %pair[1]
  %number = objects.redefine %object as 0 to 1
  %again = objects.redefine %number as 0 to 5
  %class = objects.class_id %again
  %c3 = arith.constant 3 : i64
  %impossible = arith.cmpi eq, %class, %c3 : i64
  %raw = objects.unbox %again : i64
  %lhs = objects.box %raw : i64
  %rhs = objects.box %field : i64
  %same = objects.same %lhs, %rhs
  return %field, %impossible, %same : i64, i1, i1
}
func.func @main() -> (i64, i1, i1) {
  %c20 = arith.constant 20 : i64
  %boxed = objects.box %c20 : i64
  %r:3 = call @f(%boxed) : (!objects.ref) -> (i64, i1, i1)
  return %r#0, %r#1, %r#2 : i64, i1, i1
}

// -----

// Calls become direct where the class or closure is known, and only a check that can fail stays.
// CHECK-LABEL: @unknown
// CHECK-NEXT: objects.check_instantiation
// CHECK-NEXT: objects.apply
// CHECK-NEXT: objects.dispatch
// CHECK-LABEL: @main
// CHECK-NOT: {{check_instantiation|apply|dispatch}}
// CHECK-COUNT-2: call @first_field
// RESULT: 8
// RESULT: 8
// RESULT: 8
// RESULT: 8
func.func private @number(%this: !objects.ref) -> i64 {
  %zero = arith.constant 0 : i64
  return %zero : i64
}
func.func private @first_field(%this: !objects.ref) -> i64 {
  %field = objects.field %this[0]
  return %field : i64
}
func.func @unknown(%closure: !objects.closure, %object: !objects.ref) -> (i64, i64) attributes {no_inline} {
  objects.check_instantiation %closure with 1
  %a = objects.apply %closure() : () -> i64
  %b = objects.dispatch [@number, @number, @first_field](%object) : (!objects.ref) -> i64
  return %a, %b : i64, i64
}
func.func @main() -> (i64, i64, i64, i64) {
  %c7 = arith.constant 7 : i64
  %c8 = arith.constant 8 : i64
  %object = objects.new 2(%c7)
  objects.set_field %object[0] = %c8
  %closure = objects.closure @first_field(%object) bound 1
  objects.check_instantiation %closure with 1
  %a = objects.apply %closure() : () -> i64
  %b = objects.dispatch [@number, @number, @first_field](%object) : (!objects.ref) -> i64
  %r:2 = call @unknown(%closure, %object) : (!objects.closure, !objects.ref) -> (i64, i64)
  objects.release %object
  return %a, %b, %r#0, %r#1 : i64, i64, i64, i64
}

// -----

// RUN: for engine in interp jit; do not terrace run %s --engine $engine 2>&1; done
// CHECK-COUNT-2: a type argument outside the bound
func.func private @f(%this: !objects.ref) {
  return
}
func.func @main() {
  %context = objects.constant 2 [1]
  %closure = objects.closure @f(%context) bound 1
  objects.check_instantiation %closure with 0
  return
}
