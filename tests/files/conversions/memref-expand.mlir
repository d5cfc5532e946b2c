// RUN: terrace opt %s --memref-expand
// CHECK-NOT: memref.re{{alloc|shape}}
// RESULT: 5
// RESULT: -2
// RESULT: 2
// RESULT: -4
func.func @main() -> (index, index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c6 = arith.constant 6 : index
  %long = memref.alloc() : memref<8xindex>
  scf.forall (%i, %j) in (2, 4) {
    %position = affine.linearize_index [%i, %j] by (2, 4) : index
    memref.store %position, %long[%position] : memref<8xindex>
  }
  %short = memref.realloc %long(%c6) : memref<8xindex> to memref<?xindex>
  %shape = memref.alloca() : memref<2xindex>
  memref.store %c2, %shape[%c0] : memref<2xindex>
  memref.store %c3, %shape[%c1] : memref<2xindex>
  %table = memref.reshape %short(%shape) : (memref<?xindex>, memref<2xindex>) -> memref<?x?xindex>
  memref.prefetch %table[%c1, %c2], read, locality<3>, data : memref<?x?xindex>
  %far = memref.memory_space_cast %table : memref<?x?xindex> to memref<?x?xindex, 1>
  %last = memref.load %far[%c1, %c2] : memref<?x?xindex, 1>
  memref.dealloc %short : memref<?xindex>
  %negative = arith.subi %c1, %last : index
  %parts:2 = affine.delinearize_index %negative into (%c3) : index, index
  %whole = affine.linearize_index [%parts#0, %parts#1] by (%c3) : index
  return %last, %parts#0, %parts#1, %whole : index, index, index, index
}
