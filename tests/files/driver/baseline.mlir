// Terrace, its solver and the code that it makes all run on a processor that has only SSE2.
// RUN: qemu-x86_64 -cpu qemu64 "$(command -v terrace)" run %s -O3 --schedule feautrier
// CHECK: 38
func.func @main() -> i32 {
  %sums = memref.alloca() : memref<20x20xi32>
  affine.for %i = 0 to 20 {
    affine.for %j = 0 to 20 {
      %sum = affine.apply affine_map<(i, j) -> (i + j)>(%i, %j)
      %number = arith.index_cast %sum : index to i32
      affine.store %number, %sums[%j, %i] : memref<20x20xi32>
    }
  }
  %last = affine.load %sums[19, 19] : memref<20x20xi32>
  return %last : i32
}
