// RUN: terrace compile %s -O0 --cpu x86-64-v3 --emit asm -o -

// CHECK-LABEL: every_third:
// CHECK-COUNT-2: vpblendd
// CHECK: vpermd
// CHECK-NEXT: vmovups
func.func @every_third(%p: !cfg.ptr, %q: !cfg.ptr) {
  %v = cfg.load %p : vector<24xf32>
  %s = vector.shuffle %v, %v [1, 4, 7, 10, 13, 16, 19, 22] : vector<24xf32>, vector<24xf32>
  cfg.store %s, %q : vector<8xf32>
  return
}

// CHECK-LABEL: odd_words:
// CHECK: vpsrld $16
// CHECK-NEXT: vmovups
func.func @odd_words(%p: !cfg.ptr, %q: !cfg.ptr) {
  %v = cfg.load %p : vector<16xi16>
  %s = vector.shuffle %v, %v [1, 3, 5, 7, 9, 11, 13, 15] : vector<16xi16>, vector<16xi16>
  %w = arith.extui %s : vector<8xi16> to vector<8xi32>
  cfg.store %w, %q : vector<8xi32>
  return
}

// CHECK-LABEL: widen:
// CHECK-DAG: vpmovsxbd (%rdi), %ymm
// CHECK-DAG: vpmovsxbd 8(%rdi), %ymm
func.func @widen(%p: !cfg.ptr, %q: !cfg.ptr) {
  %v = cfg.load %p : vector<16xi8>
  %w = arith.extsi %v : vector<16xi8> to vector<16xi32>
  cfg.store %w, %q : vector<16xi32>
  return
}

// The packs do the clamping too.
// CHECK-LABEL: saturate:
// CHECK-NOT: vpm
// CHECK-COUNT-2: vpackssdw
// CHECK-NEXT: vpackuswb
// CHECK: vpermd
func.func @saturate(%p: !cfg.ptr, %q: !cfg.ptr) {
  %low = arith.constant dense<0> : vector<32xi32>
  %high = arith.constant dense<255> : vector<32xi32>
  %v = cfg.load %p : vector<32xi32>
  %above = arith.maxsi %v, %low : vector<32xi32>
  %within = arith.minsi %above, %high : vector<32xi32>
  %bytes = arith.trunci %within : vector<32xi32> to vector<32xi8>
  cfg.store %bytes, %q : vector<32xi8>
  return
}

// The order of the lanes is loaded once.
// CHECK-LABEL: in_loop:
// CHECK: vmovups {{.*}}(%rip), %[[ORDER:ymm[0-9]+]]
// CHECK: .p2align
// CHECK-NOT: (%rip)
// CHECK: vpermd ({{.*}}), %[[ORDER]]
func.func @in_loop(%p: !cfg.ptr, %end: index) {
  %zero = arith.constant 0 : index
  %step = arith.constant 32 : index
  cfg.br ^loop(%zero : index)
^loop(%offset: index):
  %place = cfg.ptr_add %p, %offset
  %v = cfg.load %place : vector<8xi32>
  %s = vector.shuffle %v, %v [7, 6, 5, 4, 3, 2, 1, 0] : vector<8xi32>, vector<8xi32>
  cfg.store %s, %place : vector<8xi32>
  %next = arith.addi %offset, %step : index
  cfg.cmpi_br slt, %next, %end : index, ^loop(%next : index), ^exit
^exit:
  return
}
