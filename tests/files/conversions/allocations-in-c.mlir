// Emitted C gives back the stack of a scope. This would need 800 MB otherwise.
// RUN: terrace compile %s -O0 --emit c -o scope.c && cc scope.c -o scope && ./scope && echo done
// CHECK: done
func.func private @keep(%m: memref<?xi32>) {
  %zero = arith.constant 0 : i32
  affine.store %zero, %m[0] : memref<?xi32>
  return
}
func.func @main() -> i32 {
  %n = arith.constant 100000 : index
  affine.for %i = 0 to 1000 {
    memref.alloca_scope {
      affine.for %j = 0 to 2 {
        %m = memref.alloca(%n) : memref<?xi32>
        func.call @keep(%m) : (memref<?xi32>) -> ()
      }
    }
  }
  %zero = arith.constant 0 : i32
  return %zero : i32
}

// -----
// It traps when a size wraps.
// RUN: terrace compile %s -O0 --emit c -o wrap.c && cc wrap.c -o wrap && (./wrap; echo status $?) 2> /dev/null
// CHECK: status 132
func.func @make(%n: index) -> memref<?x?xf64> {
  %m = memref.alloc(%n, %n) : memref<?x?xf64>
  return %m : memref<?x?xf64>
}
func.func @main() -> i32 {
  %wraps = arith.constant 0x100000000 : index
  %m = func.call @make(%wraps) : (index) -> memref<?x?xf64>
  %zero = arith.constant 0 : i32
  return %zero : i32
}
