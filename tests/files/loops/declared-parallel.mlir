// Loops that call themselves parallel get threads, although their subscripts defy analysis. The sum is that of the squares
// below 600, and of three times the numbers below 600, and of those below 600 that are 2 modulo 7.
// RUN: terrace opt %s --affine-parallelize=min-iterations=9
// RUN: OMP_NUM_THREADS=3 terrace run %s -p 'affine-parallelize{min-iterations=9},optimize' \
// RUN:   | FileCheck %s --check-prefix=THREADS
// CHECK-LABEL: func.func @kernel(
// CHECK-COUNT-4: cfg.fork
// CHECK-NOT: scf.parallel
// THREADS: 72384957
// RESULT: 72384957
func.func @kernel(%a: memref<600xindex>, %step: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c600 = arith.constant 600 : index
  affine.parallel (%i, %j) = (0, 0) to (20, 30) {
    %n = affine.apply affine_map<(i, j) -> (i * 30 + j)>(%i, %j)
    %square = arith.muli %n, %n : index
    func.call @add(%a, %n, %square) : (memref<600xindex>, index, index) -> ()
  }
  scf.forall (%i) in (600) {
    %triple = affine.apply affine_map<(i) -> (i * 3)>(%i)
    func.call @add(%a, %i, %triple) : (memref<600xindex>, index, index) -> ()
  }
  scf.parallel (%i) = (%c2) to (%c600) step (%step) {
    func.call @add(%a, %i, %i) : (memref<600xindex>, index, index) -> ()
  }
  %sum = scf.parallel (%i) = (%c0) to (%c600) step (%c1) init (%c0) -> index {
    %element = memref.load %a[%i] : memref<600xindex>
    scf.reduce(%element : index) {
    ^bb0(%x: index, %y: index):
      %both = arith.addi %x, %y : index
      scf.reduce.return %both : index
    }
  }
  return %sum : index
}

func.func private @add(%a: memref<600xindex>, %position: index, %amount: index) {
  %old = memref.load %a[%position] : memref<600xindex>
  %new = arith.addi %old, %amount : index
  memref.store %new, %a[%position] : memref<600xindex>
  return
}

memref.global @zeros : memref<600xindex> = dense<0>

func.func @main() -> index {
  %a = memref.get_global @zeros : memref<600xindex>
  %step = arith.constant 7 : index
  %sum = call @kernel(%a, %step) : (memref<600xindex>, index) -> index
  return %sum : index
}
