// RUN: terrace opt %s --symbol-dce

// CHECK-NOT: @unused
// CHECK: memref.global "private" constant @used
// CHECK-NOT: @p{{i|o}}ng
// CHECK: func.func private @by_address
// RESULT: 2
memref.global "private" constant @unused : memref<i64> = dense<1>
memref.global "private" constant @used : memref<i64> = dense<2>
func.func private @ping() {
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  call @ping() : () -> ()
  return
}
func.func private @by_address() -> i64 {
  %cell = memref.get_global @used : memref<i64>
  %r = memref.load %cell[] : memref<i64>
  return %r : i64
}
func.func @main() -> i64 {
  %f = func.constant @by_address : () -> i64
  %r = func.call_indirect %f() : () -> i64
  return %r : i64
}
