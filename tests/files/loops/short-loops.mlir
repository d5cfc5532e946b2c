// The three taps are written out, so the long loop gets the lanes. The running sum after it stays in a register.
// RUN: terrace opt %s --affine-unroll-short --canonicalize --forward-loads --affine-vectorize
// CHECK-LABEL: @filter
// CHECK: affine.vector_store
// CHECK: affine.for %{{.*}} = 1 to {{.*}} iter_args
// RESULT: 1455
func.func @filter(%in: memref<32xi32> {llvm.noalias}, %out: memref<30xi32>) {
  affine.for %i = 0 to 30 {
    affine.for %tap = 0 to 3 {
      %0 = affine.load %in[%i + %tap] : memref<32xi32>
      %1 = affine.load %out[%i] : memref<30xi32>
      %2 = arith.addi %0, %1 : i32
      affine.store %2, %out[%i] : memref<30xi32>
    }
  }
  affine.for %i = 1 to 30 {
    %0 = affine.load %out[%i - 1] : memref<30xi32>
    %1 = affine.load %out[%i] : memref<30xi32>
    %2 = arith.addi %0, %1 : i32
    affine.store %2, %out[%i] : memref<30xi32>
  }
  return
}

memref.global @twos : memref<30xi32> = dense<2>

func.func @main() -> i32 {
  %in = memref.alloca() : memref<32xi32>
  %out = memref.get_global @twos : memref<30xi32>
  affine.for %i = 0 to 32 {
    %0 = arith.index_cast %i : index to i32
    affine.store %0, %in[%i] : memref<32xi32>
  }
  call @filter(%in, %out) : (memref<32xi32>, memref<30xi32>) -> ()
  %last = affine.load %out[29] : memref<30xi32>
  return %last : i32
}
