// The first nest gets a copy without the conditional, which takes a nest of its own with it.
// RUN: terrace opt %s --affine-vectorize='bits=256 register-tile'
// CHECK: affine.if
// CHECK: } else {
// RESULT: 3
// RESULT: 24
func.func @count(%n: index) -> i32 attributes {no_inline} {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %a = memref.alloca() : memref<4x4xi32>
  affine.for %j = 0 to 4 {
    affine.for %k = 0 to 4 {
      affine.store %zero, %a[%j, %k] : memref<4x4xi32>
    }
  }
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      affine.for %k = 0 to %n {
        %old = affine.load %a[%j, %k] : memref<4x4xi32>
        %new = arith.addi %old, %one : i32
        affine.store %new, %a[%j, %k] : memref<4x4xi32>
      }
    }
    affine.if affine_set<(i) : (i - 3 == 0)>(%i) {
      affine.for %j = 0 to 5 {
        affine.for %k = 0 to %n {
          affine.for %l = 0 to %n {
            %old = affine.load %a[1, %l] : memref<4x4xi32>
            %new = arith.addi %old, %one : i32
            affine.store %new, %a[1, %l] : memref<4x4xi32>
          }
        }
      }
    }
  }
  %result = affine.load %a[1, 1] : memref<4x4xi32>
  return %result : i32
}

func.func @main() -> (i32, i32) {
  %three = arith.constant 3 : index
  %four = arith.constant 4 : index
  %quiet = call @count(%three) : (index) -> i32
  %taken = call @count(%four) : (index) -> i32
  return %quiet, %taken : i32, i32
}
