// RUN: terrace compile %s -O0 --cpu x86-64-v4 --emit asm -o - | FileCheck %s
// RUN: terrace opt %s -p 'optimize{level=0},x86-legalize{cpu=x86-64-v4},x86-select{cpu=x86-64-v4},x86-combine' \
// RUN:   | terrace opt - -p 'x86-allocate{check}' | terrace opt - | FileCheck %s --check-prefix=TEXT
// TEXT: merging zmm
// TEXT: broadcast qword [
// TEXT: lanes zmmword [

// The selects that keep a branch from raising exceptions become masks, on both of its sides.
// CHECK-LABEL: branches:
// CHECK-NOT: vpblendm
// CHECK: vsqrtps {{.*}}{%k{{.}}}{z}
// CHECK-NOT: vpblendm
// CHECK: ret
func.func @branches(%x: vector<16xf32>, %y: vector<16xf32>) -> vector<16xf32> {
  %nan = arith.constant dense<0x7FC00000> : vector<16xf32>
  %all = arith.constant dense<true> : vector<16xi1>
  %then = arith.cmpf ogt, %x, %y : vector<16xf32>
  %else = arith.xori %then, %all : vector<16xi1>
  %x_then = arith.select %then, %x, %nan : vector<16xi1>, vector<16xf32>
  %root = math.sqrt %x_then : vector<16xf32>
  %sum = arith.addf %root, %x_then : vector<16xf32>
  %y_else = arith.select %else, %y, %nan : vector<16xi1>, vector<16xf32>
  %square = arith.mulf %y_else, %y_else : vector<16xf32>
  %result = arith.select %then, %sum, %square : vector<16xi1>, vector<16xf32>
  return %result : vector<16xf32>
}

// CHECK-LABEL: leaky:
// CHECK-NEXT: vcmpngtps
// CHECK-NEXT: vmulps {{.*}}%zmm0{%k{{.}}}
// CHECK-NEXT: ret
func.func @leaky(%x: vector<16xf32>, %limit: vector<16xf32>, %slope: vector<16xf32>) -> vector<16xf32> {
  %nan = arith.constant dense<0x7FC00000> : vector<16xf32>
  %all = arith.constant dense<true> : vector<16xi1>
  %then = arith.cmpf ogt, %x, %limit : vector<16xf32>
  %else = arith.xori %then, %all : vector<16xi1>
  %guarded = arith.select %else, %x, %nan : vector<16xi1>, vector<16xf32>
  %scaled = arith.mulf %guarded, %slope : vector<16xf32>
  %result = arith.select %then, %x, %scaled : vector<16xi1>, vector<16xf32>
  return %result : vector<16xf32>
}

// CHECK-LABEL: broadcast:
// CHECK-NEXT: vmulpd (%rdi){1to8}, %zmm0, %zmm0
func.func @broadcast(%x: vector<8xf64>, %p: !cfg.ptr) -> vector<8xf64> {
  %number = cfg.load %p : f64
  %numbers = vector.broadcast %number : f64 to vector<8xf64>
  %product = arith.mulf %x, %numbers : vector<8xf64>
  return %product : vector<8xf64>
}

// CHECK-LABEL: logic:
// CHECK-NEXT: vpternlogd $106,
func.func @logic(%a: vector<16xi32>, %b: vector<16xi32>, %c: vector<16xi32>) -> vector<16xi32> {
  %both = arith.andi %a, %b : vector<16xi32>
  %result = arith.xori %both, %c : vector<16xi32>
  return %result : vector<16xi32>
}

// A mask of bytes is cut up for wider lanes, and masks of those are joined for bytes.
// CHECK-LABEL: widths:
// CHECK: kshiftrq $16
// CHECK: kunpckwd
// CHECK: vmovdqu8 %ymm{{.*}}{%k
// CHECK: vzeroupper
func.func @widths(%bytes: vector<32xi8>, %p: !cfg.ptr, %q: !cfg.ptr) {
  %zero = arith.constant dense<0> : vector<32xi8>
  %is_set = arith.cmpi ne, %bytes, %zero : vector<32xi8>
  %words = cfg.masked_load %p, %is_set : vector<32xi1>, vector<32xi32>
  %number = cfg.load %q : i32
  %limit = vector.broadcast %number : i32 to vector<32xi32>
  %is_less = arith.cmpi ult, %words, %limit : vector<32xi32>
  cfg.masked_store %bytes, %q, %is_less : vector<32xi1>, vector<32xi8>
  return
}

// CHECK-LABEL: offset:
// CHECK-NEXT: vpaddd (%rdi){1to16}
func.func @offset(%x: vector<16xi32>, %p: !cfg.ptr) -> vector<16xi32> {
  %number = cfg.load %p : i32
  %numbers = vector.broadcast %number : i32 to vector<16xi32>
  %sum = arith.addi %numbers, %x : vector<16xi32>
  return %sum : vector<16xi32>
}

// CHECK-LABEL: gather:
// CHECK: vgatherdps (%rdi,%zmm{{.*}},4), %zmm{{.*}}{%k7}
func.func @gather(%p: !cfg.ptr, %indices: vector<16xi32>, %count: index) -> vector<16xf32> {
  %mask = vector.create_mask %count : vector<16xi1>
  %found = cfg.gather %p[%indices], %mask : vector<16xi32>, vector<16xi1>, vector<16xf32>
  return %found : vector<16xf32>
}

// A call destroys masks and vectors. Their places on the stack are aligned to a cache line.
// CHECK-LABEL: across_call:
// CHECK: and $-64, %rsp
// CHECK: kmovq %k{{.}}, {{.*}}(%rsp)
// CHECK: call
// CHECK: kmovq {{.*}}(%rsp), %k
func.func private @outside()
func.func @across_call(%x: vector<64xi8>, %y: vector<64xi8>, %p: !cfg.ptr) {
  %mask = arith.cmpi slt, %x, %y : vector<64xi8>
  call @outside() : () -> ()
  cfg.masked_store %x, %p, %mask : vector<64xi1>, vector<64xi8>
  return
}

// -----

// A tile of 28 accumulators that start as zeros stays in registers.
// RUN: terrace compile %s --cpu x86-64-v4 --emit asm -o - | FileCheck %s --implicit-check-not='zmm{{.*}}rsp'
// CHECK-COUNT-28: vfmadd231ps
func.func @tile(%a: memref<?xf32>, %b: memref<?x448xf32>, %c: memref<448xf32>, %n: index) {
  %zero = arith.constant dense<0.0> : vector<448xf32>
  %total = affine.for %k = 0 to %n iter_args(%sum = %zero) -> vector<448xf32> {
    %x = affine.load %a[%k] : memref<?xf32>
    %xs = vector.broadcast %x : f32 to vector<448xf32>
    %ys = affine.vector_load %b[%k, 0] : memref<?x448xf32>, vector<448xf32>
    %next = math.fma %xs, %ys, %sum : vector<448xf32>
    affine.yield %next : vector<448xf32>
  }
  affine.vector_store %total, %c[0] : memref<448xf32>, vector<448xf32>
  return
}
