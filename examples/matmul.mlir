// A matrix product, written as the plain i, j, k nest. @main multiplies two 200 x 200 matrices and returns a checksum.

// C += A * B
func.func @matmul(%A: memref<?x?xf64>, %B: memref<?x?xf64>, %C: memref<?x?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %C, %c0 : memref<?x?xf64>
  %columns = memref.dim %C, %c1 : memref<?x?xf64>
  %depth = memref.dim %A, %c1 : memref<?x?xf64>
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      affine.for %k = 0 to %depth {
        %a = affine.load %A[%i, %k] : memref<?x?xf64>
        %b = affine.load %B[%k, %j] : memref<?x?xf64>
        %c = affine.load %C[%i, %j] : memref<?x?xf64>
        %product = arith.mulf %a, %b : f64
        %sum = arith.addf %c, %product : f64
        affine.store %sum, %C[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}

// An n x n matrix of small whole numbers.
func.func private @pattern(%n: index, %seed: index) -> memref<?x?xf64> {
  %matrix = memref.alloc(%n, %n) : memref<?x?xf64>
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %index = affine.apply affine_map<(i, j)[seed] -> ((i * 3 + j * 5 + seed) mod 7)>(%i, %j)[%seed]
      %integer = arith.index_cast %index : index to i32
      %element = arith.sitofp %integer : i32 to f64
      affine.store %element, %matrix[%i, %j] : memref<?x?xf64>
    }
  }
  return %matrix : memref<?x?xf64>
}

func.func @main() -> i64 {
  %n = arith.constant 200 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %A = call @pattern(%n, %c1) : (index, index) -> memref<?x?xf64>
  %B = call @pattern(%n, %c2) : (index, index) -> memref<?x?xf64>
  %C = call @pattern(%n, %c3) : (index, index) -> memref<?x?xf64>
  call @matmul(%A, %B, %C) : (memref<?x?xf64>, memref<?x?xf64>, memref<?x?xf64>) -> ()

  %zero = arith.constant 0.0 : f64
  %total = affine.for %i = 0 to %n iter_args(%above = %zero) -> f64 {
    %through_row = affine.for %j = 0 to %n iter_args(%sum = %above) -> f64 {
      %element = affine.load %C[%i, %j] : memref<?x?xf64>
      %next = arith.addf %sum, %element : f64
      affine.yield %next : f64
    }
    affine.yield %through_row : f64
  }
  memref.dealloc %A : memref<?x?xf64>
  memref.dealloc %B : memref<?x?xf64>
  memref.dealloc %C : memref<?x?xf64>
  %checksum = arith.fptosi %total : f64 to i64
  return %checksum : i64
}
