// RUN: terrace opt %s --affine-schedule='expand tile=4'
// RUN: terrace opt %s --affine-schedule='expand algorithm=feautrier'
// RUN: terrace opt %s --affine-schedule='expand algorithm=pluto tile=3'
// RUN: terrace opt %s --affine-schedule='expand tile=4' | FileCheck %s --check-prefix=TILED
// RESULT: 2883735885628765088

// TILED-LABEL: func.func @carried
// TILED-COUNT-3: step {{4|%c4}}
// TILED-LABEL: func.func @scalar

// CHECK-LABEL: func.func @carried
// CHECK:         memref.alloc({{.*}}) {terrace.may_fail} : memref<?x?xi64>
// CHECK:         memref.dealloc
func.func @carried(%n: index, %a: memref<10x10xi64>, %c: memref<10x10xi64>) {
  %one = arith.constant 1 : i64
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %sum = affine.for %k = 0 to %n iter_args(%old = %one) -> i64 {
        %x = affine.load %a[%i, %k] : memref<10x10xi64>
        %y = affine.load %a[%k, %j] : memref<10x10xi64>
        %scaled = arith.muli %old, %x : i64
        %new = arith.addi %scaled, %y : i64
        affine.yield %new : i64
      }
      affine.store %sum, %c[%i, %j] : memref<10x10xi64>
    }
  }
  return
}

// The scalar keeps its last value, or its old one if no iteration runs. The loops start at neither 0 nor a constant.
// CHECK-LABEL: func.func @scalar
// CHECK:         memref.alloc({{.*}}) {terrace.may_fail} : memref<?x?xi64>
func.func @scalar(%n: index, %a: memref<10x10xi64>, %c: memref<10x10xi64>, %s: memref<i64>) {
  affine.for %i = 2 to %n {
    affine.for %j = affine_map<(i) -> (i - 1)>(%i) to %n {
      %first = affine.load %c[%i, %j] : memref<10x10xi64>
      affine.store %first, %s[] : memref<i64>
      affine.for %k = 0 to %n {
        %old = affine.load %s[] : memref<i64>
        %x = affine.load %a[%i, %k] : memref<10x10xi64>
        %y = affine.load %a[%k, %j] : memref<10x10xi64>
        %scaled = arith.muli %old, %x : i64
        %new = arith.addi %scaled, %y : i64
        affine.store %new, %s[] : memref<i64>
      }
      %sum = affine.load %s[] : memref<i64>
      affine.store %sum, %c[%i, %j] : memref<10x10xi64>
    }
  }
  return
}

// A row that each iteration fills and then uses.
// CHECK-LABEL: func.func @row
// CHECK:         memref.alloc({{.*}}) {terrace.may_fail} : memref<?x1x?xi64>
func.func @row(%n: index, %a: memref<10x10xi64>, %c: memref<10x10xi64>, %t: memref<10x10xi64>) {
  %one = arith.constant 1 : i64
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      affine.store %one, %t[3, %j] : memref<10x10xi64>
      affine.for %k = 0 to %n {
        %old = affine.load %t[3, %j] : memref<10x10xi64>
        %x = affine.load %c[%i, %k] : memref<10x10xi64>
        %y = affine.load %a[%k, %j] : memref<10x10xi64>
        %scaled = arith.muli %old, %x : i64
        %new = arith.addi %scaled, %y : i64
        affine.store %new, %t[3, %j] : memref<10x10xi64>
      }
    }
    affine.for %j = 0 to %n {
      %sum = affine.load %t[3, %j] : memref<10x10xi64>
      affine.store %sum, %c[%i, %j] : memref<10x10xi64>
    }
  }
  return
}

// Here the scalar brings a value from one iteration to the next, and from before the loops.
// CHECK-LABEL: func.func @running
// CHECK-NOT:     memref.alloc(
// CHECK-LABEL: func.func @main
func.func @running(%n: index, %a: memref<10x10xi64>, %c: memref<10x10xi64>, %s: memref<i64>) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      affine.for %k = 0 to %n {
        %old = affine.load %s[] : memref<i64>
        %x = affine.load %a[%i, %k] : memref<10x10xi64>
        %new = arith.addi %old, %x : i64
        affine.store %new, %s[] : memref<i64>
      }
      %sum = affine.load %s[] : memref<i64>
      affine.store %sum, %c[%i, %j] : memref<10x10xi64>
      %next = affine.load %a[%j, %i] : memref<10x10xi64>
      affine.store %next, %s[] : memref<i64>
    }
  }
  return
}

func.func @main() -> i64 {
  %n = arith.constant 9 : index
  %few = arith.constant 6 : index
  %none = arith.constant -1 : index
  %a = call @fill(%n) : (index) -> memref<10x10xi64>
  %c = call @fill(%n) : (index) -> memref<10x10xi64>
  %t = call @fill(%n) : (index) -> memref<10x10xi64>
  %s = memref.alloca() : memref<i64>
  call @carried(%n, %a, %c) : (index, memref<10x10xi64>, memref<10x10xi64>) -> ()
  call @carried(%few, %a, %a) : (index, memref<10x10xi64>, memref<10x10xi64>) -> ()
  call @scalar(%n, %a, %c, %s) : (index, memref<10x10xi64>, memref<10x10xi64>, memref<i64>) -> ()
  call @scalar(%none, %a, %c, %s) : (index, memref<10x10xi64>, memref<10x10xi64>, memref<i64>) -> ()
  call @row(%n, %a, %c, %t) : (index, memref<10x10xi64>, memref<10x10xi64>, memref<10x10xi64>) -> ()
  call @running(%few, %c, %a, %s) : (index, memref<10x10xi64>, memref<10x10xi64>, memref<i64>) -> ()
  %of_a = call @hash(%a) : (memref<10x10xi64>) -> i64
  %of_c = call @hash(%c) : (memref<10x10xi64>) -> i64
  %of_t = call @hash(%t) : (memref<10x10xi64>) -> i64
  %two = arith.xori %of_a, %of_c : i64
  %all = arith.addi %two, %of_t : i64
  return %all : i64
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
