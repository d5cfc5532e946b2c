memref.global "private" constant @weights : memref<4xi16> = dense<[3, -7, 300, 11]>

// Sieves primes on the stack, and weighs them into a buffer on the heap.
func.func @main() -> (index, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %n = arith.constant 3000 : index
  %true = arith.constant true
  %false = arith.constant false
  %zero = arith.constant 0 : i32
  %is_prime = memref.alloca() : memref<3000xi1>
  %found = memref.alloc() : memref<3000xi32>
  %weights = memref.get_global @weights : memref<4xi16>
  scf.for %i = %c0 to %n step %c1 {
    memref.store %true, %is_prime[%i] : memref<3000xi1>
  }
  %count = scf.for %i = %c2 to %n step %c1 iter_args(%k = %c0) -> index {
    %is = memref.load %is_prime[%i] : memref<3000xi1>
    %next = scf.if %is -> index {
      %square = arith.muli %i, %i : index
      scf.for %j = %square to %n step %i {
        memref.store %false, %is_prime[%j] : memref<3000xi1>
      }
      %prime = arith.index_cast %i : index to i32
      memref.store %prime, %found[%k] : memref<3000xi32>
      %more = arith.addi %k, %c1 : index
      scf.yield %more : index
    } else {
      scf.yield %k : index
    }
    scf.yield %next : index
  }
  %has_some = arith.cmpi ugt, %count, %c0 : index
  cf.assert %has_some, "there are primes"
  %total = scf.for %k = %c0 to %count step %c1 iter_args(%sum = %zero) -> i32 {
    %position = arith.remui %k, %c4 : index
    %weight = memref.load %weights[%position] : memref<4xi16>
    %wide = arith.extsi %weight : i16 to i32
    %prime = memref.load %found[%k] : memref<3000xi32>
    %term = arith.muli %prime, %wide : i32
    %next = arith.addi %sum, %term : i32
    scf.yield %next : i32
  }
  memref.dealloc %found : memref<3000xi32>
  return %count, %total : index, i32
}
