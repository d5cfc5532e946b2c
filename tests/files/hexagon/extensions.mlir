// Narrow arguments and results are extended as their attributes ask.
// RUN: terrace compile %s --target hexagon --emit asm
// CHECK-LABEL: pass:
// CHECK: r0 = {{zxtb\(r0\)|and\(r0, ?#255\)}}
// CHECK-LABEL: give:
// CHECK: r0 = zxth(r0)
func.func private @take(i8 {llvm.zeroext})
func.func @pass(%x: i32) {
  %byte = arith.trunci %x : i32 to i8
  call @take(%byte) : (i8) -> ()
  return
}
func.func @give(%x: i32) -> (i16 {llvm.zeroext}) {
  %half = arith.trunci %x : i32 to i16
  return %half : i16
}
