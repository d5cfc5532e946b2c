// RUN: terrace opt %s --affine-schedule=tile=4
// RESULT: -1997016166660889717

// The time loop joins too many sweeps to schedule together. It stays outermost, and the first sweep is interchanged.
// CHECK-LABEL: func.func @kernel
// CHECK-NEXT:    affine.for %{{.*}} = 0 to 3
// CHECK-NEXT:      affine.for %[[J:.*]] = 1 to
// CHECK-NEXT:        affine.for %[[I:.*]] = 1 to
// CHECK-NEXT:          affine.load %arg1[%[[J]], %[[I]]]
func.func @kernel(%n: index, %a: memref<10x10xi64>, %unused: memref<10x10xi64>) {
  affine.for %t = 0 to 3 {
    affine.for %i = 1 to %n {
      affine.for %j = 1 to %n {
        %x = affine.load %a[%j, %i] : memref<10x10xi64>
        %y = affine.load %a[%j - 1, %i] : memref<10x10xi64>
        %z = arith.subi %x, %y : i64
        affine.store %z, %a[%j, %i] : memref<10x10xi64>
      }
    }
    affine.for %i = 1 to %n {
      affine.for %j = 1 to %n {
        %x = affine.load %a[%i, %j] : memref<10x10xi64>
        %y = affine.load %a[%i, %j - 1] : memref<10x10xi64>
        %z = arith.subi %x, %y : i64
        affine.store %z, %a[%i, %j] : memref<10x10xi64>
      }
    }
    affine.for %i = 1 to %n {
      affine.for %j = 1 to %n {
        %x = affine.load %a[%j, %i] : memref<10x10xi64>
        %y = affine.load %a[%j + 1, %i] : memref<10x10xi64>
        %z = arith.subi %x, %y : i64
        affine.store %z, %a[%j, %i] : memref<10x10xi64>
      }
    }
    affine.for %i = 1 to %n {
      affine.for %j = 1 to %n {
        %x = affine.load %a[%i, %j] : memref<10x10xi64>
        %y = affine.load %a[%i + 1, %j] : memref<10x10xi64>
        %z = arith.subi %x, %y : i64
        affine.store %z, %a[%i, %j] : memref<10x10xi64>
      }
    }
    affine.for %i = 1 to %n {
      affine.for %j = 1 to %n {
        %x = affine.load %a[9 - %i, %j] : memref<10x10xi64>
        %y = affine.load %a[%i, %j] : memref<10x10xi64>
        %z = arith.subi %x, %y : i64
        affine.store %z, %a[9 - %i, %j] : memref<10x10xi64>
      }
    }
    affine.for %i = 1 to %n {
      affine.for %j = 1 to %n {
        %x = affine.load %a[%i, 9 - %j] : memref<10x10xi64>
        %y = affine.load %a[%i, %j] : memref<10x10xi64>
        %z = arith.subi %x, %y : i64
        affine.store %z, %a[%i, 9 - %j] : memref<10x10xi64>
      }
    }
  }
  return
}

func.func @main() -> i64 {
  %n = arith.constant 9 : index
  %salt = arith.constant 4 : index
  %a = call @fill(%n) : (index) -> memref<10x10xi64>
  %b = call @fill(%salt) : (index) -> memref<10x10xi64>
  call @kernel(%n, %a, %b) : (index, memref<10x10xi64>, memref<10x10xi64>) -> ()
  %hash = call @hash(%a) : (memref<10x10xi64>) -> i64
  return %hash : i64
}

func.func private @fill(%salt: index) -> memref<10x10xi64> {
  %m = memref.alloc() : memref<10x10xi64>
  affine.for %i = 0 to 10 {
    affine.for %j = 0 to 10 {
      %k = affine.apply affine_map<(i, j)[s] -> ((i * 5 + j * 11 + s) mod 23)>(%i, %j)[%salt]
      %v = arith.index_cast %k : index to i64
      affine.store %v, %m[%i, %j] : memref<10x10xi64>
    }
  }
  return %m : memref<10x10xi64>
}

func.func private @hash(%m: memref<10x10xi64>) -> i64 {
  %prime = arith.constant 31 : i64
  %all = affine.for %k = 0 to 100 iter_args(%before = %prime) -> i64 {
    %v = affine.load %m[%k floordiv 10, %k mod 10] : memref<10x10xi64>
    %scaled = arith.muli %before, %prime : i64
    %after = arith.addi %scaled, %v : i64
    affine.yield %after : i64
  }
  return %all : i64
}
