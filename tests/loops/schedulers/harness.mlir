// The loops here are scf's, so that only the kernel is scheduled.
func.func @fill(%cells: memref<?xi64>, %salt: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = memref.dim %cells, %c0 : memref<?xi64>
  scf.for %i = %c0 to %size step %c1 {
    %position = arith.index_cast %i : index to i64
    %square = arith.muli %position, %position : i64
    %value = arith.xori %square, %salt : i64
    memref.store %value, %cells[%i] : memref<?xi64>
  }
  return
}

func.func @hash(%cells: memref<?xi64>, %start: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %prime = arith.constant 1000003 : i64
  %size = memref.dim %cells, %c0 : memref<?xi64>
  %hash = scf.for %i = %c0 to %size step %c1 iter_args(%before = %start) -> i64 {
    %value = memref.load %cells[%i] : memref<?xi64>
    %scaled = arith.muli %before, %prime : i64
    %after = arith.addi %scaled, %value : i64
    scf.yield %after : i64
  }
  return %hash : i64
}

func.func @main(%n: index, %same: i1) -> i64 {
  %a = memref.alloca() : memref<16x16xi64>
  %b = memref.alloca() : memref<16x16xi64>
  %v = memref.alloca() : memref<16xi64>
  %a_flat = memref.collapse_shape %a [[0, 1]] : memref<16x16xi64> into memref<256xi64>
  %b_flat = memref.collapse_shape %b [[0, 1]] : memref<16x16xi64> into memref<256xi64>
  %a_cells = memref.cast %a_flat : memref<256xi64> to memref<?xi64>
  %b_cells = memref.cast %b_flat : memref<256xi64> to memref<?xi64>
  %v_cells = memref.cast %v : memref<16xi64> to memref<?xi64>
  %a_salt = arith.constant 7919 : i64
  %b_salt = arith.constant 104729 : i64
  %v_salt = arith.constant 1299709 : i64
  call @fill(%a_cells, %a_salt) : (memref<?xi64>, i64) -> ()
  call @fill(%b_cells, %b_salt) : (memref<?xi64>, i64) -> ()
  call @fill(%v_cells, %v_salt) : (memref<?xi64>, i64) -> ()
  %second = arith.select %same, %a, %b : memref<16x16xi64>
  %0 = call @kernel(%n, %a, %second, %v) : (index, memref<16x16xi64>, memref<16x16xi64>, memref<16xi64>) -> i64
  %1 = call @hash(%a_cells, %0) : (memref<?xi64>, i64) -> i64
  %2 = call @hash(%b_cells, %1) : (memref<?xi64>, i64) -> i64
  %3 = call @hash(%v_cells, %2) : (memref<?xi64>, i64) -> i64
  return %3 : i64
}
