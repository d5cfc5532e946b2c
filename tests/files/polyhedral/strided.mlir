// RUN: terrace opt %s --affine-schedule=algorithm=piecewise
// RESULT: 2027

// The outer row is constant for two statements and has a stride for the third. A loop generator that shifts the
// statements by their offsets swaps a load from %b with the store that follows it.
// CHECK-LABEL: func.func @kernel
func.func @kernel(%a: memref<21x21xi64>, %b: memref<21x21xi64>, %c: memref<21x21xi64>, %n: index) {
  %zero = arith.constant 0 : i64
  affine.for %i = 1 to affine_map<()[n] -> (n ceildiv 2)>()[%n] step 2 {
    affine.for %j = 0 to %n {
      affine.for %k = 0 to affine_map<(i) -> (i)>(%i) {
        affine.store %zero, %b[%i + 2, 0] : memref<21x21xi64>
      }
      affine.for %k = 0 to affine_map<()[n] -> (n - 1)>()[%n] {
        %old = affine.load %b[%j, %k] : memref<21x21xi64>
        affine.store %old, %a[%j, %k] : memref<21x21xi64>
        %new = affine.load %c[1, 0] : memref<21x21xi64>
        affine.store %new, %b[%i, %j] : memref<21x21xi64>
      }
    }
  }
  return
}

func.func private @filled(%value: i64) -> memref<21x21xi64> {
  %m = memref.alloc() : memref<21x21xi64>
  affine.for %k = 0 to 441 {
    affine.store %value, %m[%k floordiv 21, %k mod 21] : memref<21x21xi64>
  }
  return %m : memref<21x21xi64>
}

func.func @main() -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %thousand = arith.constant 1000 : i64
  %n = arith.constant 6 : index
  %a = call @filled(%zero) : (i64) -> memref<21x21xi64>
  %b = call @filled(%one) : (i64) -> memref<21x21xi64>
  %c = call @filled(%thousand) : (i64) -> memref<21x21xi64>
  call @kernel(%a, %b, %c, %n) : (memref<21x21xi64>, memref<21x21xi64>, memref<21x21xi64>, index) -> ()
  %sum = affine.for %k = 0 to 441 iter_args(%before = %zero) -> i64 {
    %v = affine.load %a[%k floordiv 21, %k mod 21] : memref<21x21xi64>
    %after = arith.addi %before, %v : i64
    affine.yield %after : i64
  }
  return %sum : i64
}

// -----

// RUN: terrace opt %s --affine-schedule='algorithm=isl-feautrier tile=3'
// RESULT: 6

// A tile of three holds one or two values of %j. isl's generator writes code for the first alone.
// CHECK-LABEL: func.func @kernel
func.func @kernel(%a: memref<24x24xi64>, %m: index, %n: index) {
  %one = arith.constant 1 : i64
  affine.for %i = %m to %n step 3 {
    affine.for %j = affine_map<(i) -> (i)>(%i) to 10 step 2 {
      affine.for %k = affine_map<(j) -> (j)>(%j) to affine_map<(i)[n] -> (n - i)>(%i)[%n] {
        %old = affine.load %a[%i, %k] : memref<24x24xi64>
        %new = arith.addi %old, %one : i64
        affine.store %new, %a[%i, %k] : memref<24x24xi64>
      }
    }
  }
  return
}

func.func @main() -> i64 {
  %zero = arith.constant 0 : i64
  %m = arith.constant 3 : index
  %n = arith.constant 10 : index
  %a = memref.alloca() : memref<24x24xi64>
  affine.for %k = 0 to 24 {
    affine.store %zero, %a[3, %k] : memref<24x24xi64>
  }
  call @kernel(%a, %m, %n) : (memref<24x24xi64>, index, index) -> ()
  %total = affine.for %k = 0 to 24 iter_args(%sum = %zero) -> i64 {
    %count = affine.load %a[3, %k] : memref<24x24xi64>
    %next = arith.addi %sum, %count : i64
    affine.yield %next : i64
  }
  return %total : i64
}
