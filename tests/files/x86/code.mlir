// RUN: terrace compile %s -O0 --cpu x86-64-v3 --emit asm

// A loop that tests at its top takes one branch an iteration, and moves nothing.
// CHECK: .p2align 6
// CHECK: [[TOP:\.L0_[0-9]+]]:
// CHECK-NEXT: vbroadcastsd (%rdx), [[A:%ymm[0-9]+]]
// CHECK-NEXT: vmovups (%rsi,[[I:%r[a-z0-9]+]],8), [[Y:%ymm[0-9]+]]
// CHECK-NEXT: vfmadd231pd (%rdi,[[I]],8), [[A]], [[Y]]
// CHECK-NEXT: vmovups [[Y]], (%rsi,[[I]],8)
// CHECK-NEXT: add $4, [[I]]
// CHECK-NEXT: .L0_
// CHECK-NEXT: cmp %rcx, [[I]]
// CHECK-NEXT: jl [[TOP]]
// CHECK-NEXT: vzeroupper
// CHECK-NEXT: ret
func.func @axpy(%xs: !cfg.ptr, %ys: !cfg.ptr, %factor: !cfg.ptr, %n: index) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %n step %c4 {
    %offset = arith.shli %i, %c3 : index
    %px = cfg.ptr_add %xs, %offset
    %py = cfg.ptr_add %ys, %offset
    %s = cfg.load %factor : f64
    %a = vector.broadcast %s : f64 to vector<4xf64>
    %x = cfg.load %px : vector<4xf64>
    %y = cfg.load %py : vector<4xf64>
    %z = vector.fma %a, %x, %y : vector<4xf64>
    cfg.store %z, %py : vector<4xf64>
  }
  return
}

// -----

// Only ops that both allow it are fused.
// CHECK-LABEL: exact:
// CHECK: vmulsd
// CHECK: vsubsd
// CHECK-LABEL: fused:
// CHECK-NOT: vmulsd
// CHECK: vfnmadd
// CHECK: vfmsub
// RESULT: 0.0
// RESULT: -13.0
func.func @exact(%a: f64, %c: f64) -> f64 {
  %p = arith.mulf %a, %a : f64
  %d = arith.subf %c, %p fastmath<contract> : f64
  return %d : f64
}
func.func @fused(%a: f64, %c: f64) -> f64 {
  %p = arith.mulf %a, %a fastmath<contract> : f64
  %d = arith.subf %c, %p fastmath<contract> : f64
  %q = arith.mulf %d, %a fastmath<contract> : f64
  %e = arith.subf %q, %c fastmath<contract> : f64
  return %e : f64
}
func.func @main() -> (f64, f64) {
  %tenth = arith.constant 0.1 : f64
  %square = arith.mulf %tenth, %tenth : f64
  %three = arith.constant 3.0 : f64
  %seven = arith.constant 7.0 : f64
  %x = call @exact(%tenth, %square) {no_inline} : (f64, f64) -> f64
  %y = call @fused(%three, %seven) {no_inline} : (f64, f64) -> f64
  return %x, %y : f64, f64
}

// -----

// A load is not folded across a store.
// CHECK-LABEL: exchange:
// CHECK: mov (%rdi), %
// CHECK-NEXT: movl $5, (%rdi)
func.func @exchange(%p: !cfg.ptr, %x: i32) -> i32 {
  %five = arith.constant 5 : i32
  %old = cfg.load %p : i32
  cfg.store %five, %p : i32
  %r = arith.xori %x, %old : i32
  return %r : i32
}

// CHECK-LABEL: choose:
// CHECK-NOT: set
// CHECK: cmp $10, %edi
// CHECK: cmov
func.func @choose(%x: i32, %a: i64, %b: i64) -> i64 {
  %ten = arith.constant 10 : i32
  %c = arith.cmpi ult, %ten, %x : i32
  %r = arith.select %c, %a, %b : i64
  return %r : i64
}

// CHECK-LABEL: seventh:
// CHECK-NOT: div
// CHECK: ret
func.func @seventh(%x: i64) -> i64 {
  %seven = arith.constant 7 : i64
  %r = arith.divsi %x, %seven : i64
  return %r : i64
}

// The rare side comes last, though it is named first.
// CHECK-LABEL: rarely:
// CHECK: mov $2, %eax
// CHECK: mov $1, %eax
func.func @rarely(%c: i1) -> i32 {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  cfg.cond_br %c, ^rare, ^usual weights [1, 1000]
^rare:
  return %one : i32
^usual:
  return %two : i32
}
