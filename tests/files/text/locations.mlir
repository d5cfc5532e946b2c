// RUN: terrace opt %s --allow-unregistered-dialect --mlir-print-debuginfo | mlir-opt-22 --allow-unregistered-dialect --mlir-print-debuginfo --mlir-print-local-scope
// RUN: terrace opt %s --allow-unregistered-dialect --mlir-print-debuginfo --mlir-print-op-generic \
// RUN:   | terrace opt --allow-unregistered-dialect --mlir-print-debuginfo \
// RUN:   | mlir-opt-22 --allow-unregistered-dialect --mlir-print-debuginfo --mlir-print-local-scope
#early = loc("early.c":1:2)
// CHECK: func.func @f(%arg0: i32 loc("argument"))
func.func @f(%x: i32 loc("argument")) {
  // CHECK-NEXT: loc("locations.mlir":9:3)
  "a.own"() : () -> ()
  // CHECK-NEXT: loc(unknown)
  "a.unknown"() : () -> () loc(unknown)
  // CHECK-NEXT: loc("early.c":1:2)
  "a.early"() : () -> () loc(#early)
  // CHECK-NEXT: loc(callsite("callee"("late.c":3:4) at "early.c":1:2))
  "a.late"() : () -> () loc(#call)
  // CHECK-NEXT: loc(fused<"why">["a.c":1:1, "b.c":2:2])
  "a.fused"() : () -> () loc(fused<"why">["a.c":1:1, "b.c":2:2])
  // CHECK-NEXT: loc("a.c":1:2 to :9)
  "a.span"() : () -> () loc("a.c":1:2 to :9)
  // CHECK-NEXT: loc("a.c":1:2 to 3:4)
  "a.range"() : () -> () loc("a.c":1:2 to 3:4)
  return
}
#late = loc("late.c":3:4)
#call = loc(callsite("callee"(#late) at #early))
