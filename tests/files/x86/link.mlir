// C calls these functions and they call C: as an object and as assembly, in a program and in a shared library.
// RUN: for cpu in x86-64 native; do for file in %t.o %t.s; do \
// RUN:   terrace compile %s --cpu $cpu -o $file && \
// RUN:   cc -O2 -pie -fPIE -Wl,--fatal-warnings %S/inputs/caller.c $file -lm -o %t && %t && \
// RUN:   cc -shared -Wl,--fatal-warnings,-z,text $file -lm -o %t.so && \
// RUN:   cc -O2 -rdynamic %S/inputs/caller.c %t.so -o %t && %t || exit 1; \
// RUN: done; done && (%t fail 2>&1; true)
// CHECK-COUNT-4: all agree
// CHECK: link.mlir:{{[0-9]+}}:3: error: check failed: a "quoted" \ message

cfg.global @counter size 8 align 8 = dense<40> : vector<1xi64>
cfg.global external @from_c size 4 align 4
cfg.global "private" @scratch size 4096 align 64

func.func private @weigh(i8, i16, i32, i64, i1, i64, i64, i8, f32, f64, f64, f64, f64, f64, f64, f64, f32) -> f64

// Arguments on the stack, both ways.
func.func @forward(%a: i8, %b: i16, %c: i32, %d: i64, %e: i1, %f: i64, %g: i64, %h: i8, %x: f32, %y: f64) -> f64 {
  %r = call @weigh(%h, %b, %c, %g, %e, %f, %d, %a, %x, %y, %y, %y, %y, %y, %y, %y, %x)
    : (i8, i16, i32, i64, i1, i64, i64, i8, f32, f64, f64, f64, f64, f64, f64, f64, f32) -> f64
  return %r : f64
}

func.func @packed(%a: i8, %b: f32, %c: f32) -> (i8, f32, f32, f32) {
  return %a, %b, %c, %b : i8, f32, f32, f32
}

func.func @through(%callback: !cfg.ptr, %x: i64) -> (i16, f64, i64) {
  %r:3 = cfg.call_indirect %callback(%x) : (i64) -> (i16, f64, i64)
  %sum = arith.addi %r#2, %x : i64
  return %r#0, %r#1, %sum : i16, f64, i64
}

func.func @count() -> i64 {
  %counter = cfg.address_of @counter
  %from_c = cfg.address_of @from_c
  %scratch = cfg.address_of @scratch
  %old = cfg.load %counter : i64
  %step = cfg.load %from_c : i32
  %zero = cfg.load %scratch + 4088 : i64
  %wide = arith.extsi %step : i32 to i64
  %sum = arith.addi %old, %wide : i64
  %new = arith.addi %sum, %zero : i64
  cfg.store %new, %counter : i64
  return %new : i64
}

// No name here is what an assembler or the math library means by it.
func.func private @"%rax, \"q\""(%x: f64) -> f64 {
  %half = arith.constant 0.5 : f64
  %y = arith.mulf %x, %half : f64
  return %y : f64
}
func.func private @cos(%x: f64) -> f64 {
  %y = math.cos %x : f64
  %z = call @"%rax, \"q\""(%y) {no_inline} : (f64) -> f64
  return %z : f64
}
func.func @"1 odd #name"(%x: f64) -> f64 {
  %y = call @cos(%x) {no_inline} : (f64) -> f64
  return %y : f64
}
func.func @half_cosine(%x: f64) -> f64 {
  %y = call @"1 odd #name"(%x) {no_inline} : (f64) -> f64
  return %y : f64
}

func.func @days(%month: i32) -> i32 {
  %c28 = arith.constant 28 : i32
  %c30 = arith.constant 30 : i32
  %c31 = arith.constant 31 : i32
  cf.switch %month : i32, [
    default: ^done(%c31 : i32), 2: ^done(%c28 : i32),
    4: ^done(%c30 : i32), 6: ^done(%c30 : i32), 9: ^done(%c30 : i32), 11: ^done(%c30 : i32)
  ]
^done(%days: i32):
  return %days : i32
}

// A memref is its descriptor's fields. The buffer is larger than a page, and of a run-time size.
func.func @last_reversed(%values: memref<?xf32>) -> f32 attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %n = memref.dim %values, %c0 : memref<?xf32>
  %copy = memref.alloca(%n) : memref<?xf32>
  affine.for %i = 0 to %n {
    %x = affine.load %values[%i] : memref<?xf32>
    affine.store %x, %copy[symbol(%n) - 1 - %i] : memref<?xf32>
  }
  %first = memref.load %copy[%c0] : memref<?xf32>
  return %first : f32
}

func.func @require(%condition: i1) {
  cfg.check %condition, "a \"quoted\" \\ message"
  return
}
