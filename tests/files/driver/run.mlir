// RESULT: -42
// RESULT: 1
// RESULT: 0.1
// RESULT: -inf
func.func private @main() -> (i8, i1, f32, f64) {
  %integer = arith.constant 214 : i8
  %boolean = arith.constant true
  %single = arith.constant 0.1 : f32
  %double = arith.constant 0xFFF0000000000000 : f64
  return %integer, %boolean, %single, %double : i8, i1, f32, f64
}

// -----

// RUN: terrace run %s --entry same --engine interp -- -128 true 0x10 1e-3
// RUN: terrace run %s --entry @same --engine interp -O 0 -- 128 1 16 .001
// CHECK: -128
// CHECK-NEXT: 1
// CHECK-NEXT: 16
// CHECK-NEXT: 0.001
func.func @same(%a: i8, %b: i1, %c: index, %d: f32) -> (i8, i1, index, f32) {
  return %a, %b, %c, %d : i8, i1, index, f32
}

// -----

// RUN: not terrace run %s 2>&1
// RUN: not terrace run %s --entry byte 2>&1
// RUN: not terrace run %s --entry byte -- 256 2>&1
// RUN: not terrace run %s --entry byte -- 1.0 2>&1
// RUN: not terrace run %s --entry declared 2>&1
// RUN: not terrace run %s --entry buffer 2>&1
// OUT: run.mlir: error: there is no function 'main'; did you mean 'mian'?
// OUT: run.mlir:50:1: error: 'byte' takes 1 argument, not 0; they go after '--'
// OUT: func.func @byte(%x: i8) { return }
// OUT: ^
// OUT: run.mlir:50:1: error: 'byte' takes 'i8', which '256' is not
// OUT: func.func @byte(%x: i8) { return }
// OUT: ^
// OUT: run.mlir:50:1: error: 'byte' takes 'i8', which '1.0' is not
// OUT: func.func @byte(%x: i8) { return }
// OUT: ^
// OUT: run.mlir:51:1: error: 'declared' is only declared
// OUT: func.func private @declared()
// OUT: ^
// OUT: run.mlir:52:1: error: 'buffer' returns 'memref<i8>', which cannot be printed
// OUT: func.func @buffer() -> memref<i8> {
// OUT: ^
func.func @mian() { return }
func.func @byte(%x: i8) { return }
func.func private @declared()
func.func @buffer() -> memref<i8> {
  %m = memref.alloc() : memref<i8>
  return %m : memref<i8>
}
