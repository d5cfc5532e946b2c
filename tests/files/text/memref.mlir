// RUN: bash %S/inputs/like-mlir.sh %s
// Respelled: MLIR gives more results names of their own.
memref.global "private" constant @table : memref<2x2xi32> = dense<[[1, 2], [3, 4]]> {alignment = 16 : i64}
memref.global @scratch : memref<4xf32> = uninitialized
memref.global @elsewhere : memref<f64>

func.func @f(%m: memref<8x?xf32>, %bytes: memref<64xi8>, %i: index, %x: f32) {
  %a = memref.alloc(%i) {alignment = 64 : i64} : memref<8x?xf32>
  %b = memref.alloca()[%i] : memref<4xf32, strided<[1], offset: ?>>
  %c = memref.alloca_scope -> (index) {
    memref.alloca_scope.return %i : index
  }
  %t = memref.get_global @table : memref<2x2xi32>
  %e = memref.load %m[%i, %i] {nontemporal = true} : memref<8x?xf32>
  memref.store %x, %m[%i, %i] : memref<8x?xf32>
  memref.copy %m, %a : memref<8x?xf32> to memref<8x?xf32>
  %u = memref.cast %m : memref<8x?xf32> to memref<*xf32>
  %d = memref.dim %u, %i : memref<*xf32>
  %r = memref.rank %u : memref<*xf32>
  %v = memref.view %bytes[%i][%i] : memref<64xi8> to memref<?x2xf32>
  %s = memref.subview %m[1, %i] [1, 4] [1, 2] : memref<8x?xf32> to memref<4xf32, strided<[2], offset: ?>>
  %k = memref.reinterpret_cast %u to offset: [%i], sizes: [2, %i], strides: [%i, 1] : memref<*xf32> to memref<2x?xf32, strided<[?, 1], offset: ?>>
  %l = memref.collapse_shape %m [[0, 1]] : memref<8x?xf32> into memref<?xf32>
  %p = memref.expand_shape %m [[0, 1], [2]] output_shape [2, 4, %i] : memref<8x?xf32> into memref<2x4x?xf32>
  %q = memref.transpose %m (i, j) -> (j, i) : memref<8x?xf32> to memref<?x8xf32, strided<[1, ?]>>
  %g = memref.assume_alignment %m, 32 : memref<8x?xf32>
  %h:2 = memref.distinct_objects %m, %bytes : memref<8x?xf32>, memref<64xi8>
  %n:6 = memref.extract_strided_metadata %m : memref<8x?xf32> -> memref<f32>, index, index, index, index, index
  %o = memref.extract_aligned_pointer_as_index %m : memref<8x?xf32> -> index
  memref.dealloc %a : memref<8x?xf32>
  return
}

// -----

// Respelled: MLIR gives more results names of their own.
func.func @f(%m: memref<8xf32>, %i: index, %x: f32, %s: memref<2xindex>, %u: memref<?xf32>) {
  affine.prefetch %m[symbol(%i) + 1], write, locality<2>, data : memref<8xf32>
  memref.prefetch %m[%i], read, locality<3>, instr : memref<8xf32>
  %0:3 = affine.delinearize_index %i into (4, %i, 2) : index, index, index
  %9:2 = affine.delinearize_index %i into (4) : index, index
  %1 = affine.linearize_index disjoint [%i, %i] by (%i, 3) : index
  %2 = memref.atomic_rmw addf %x, %m[%i] : (f32, memref<8xf32>) -> f32
  %3 = memref.generic_atomic_rmw %m[%i] : memref<8xf32> {
  ^bb0(%c: f32):
    memref.atomic_yield %c : f32
  }
  %4 = memref.realloc %m(%i) {alignment = 8} : memref<8xf32> to memref<?xf32>
  %5 = memref.reshape %m(%s) : (memref<8xf32>, memref<2xindex>) -> memref<?x?xf32>
  %6 = memref.memory_space_cast %m : memref<8xf32> to memref<8xf32, 1>
  scf.forall (%a, %b) in (4, %i) {
  }
  scf.forall (%a) = (1) to (%i) step (2) {
  }
  return
}
