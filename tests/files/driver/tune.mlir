// RUN: terrace tune %s --budget 0 -o %t 2>&1 | FileCheck %s --check-prefix=TUNE
// RUN: terrace run %s -O3 --tuning %t
// RUN: echo '{"version": 1, "schedule": "feautrier", "tile": 4, "inner_tile": 8}' >%t && terrace run %s -O3 --tuning %t
// RUN: echo '{"version": 9}' >%t && not terrace run %s -O3 --tuning %t 2>&1 | FileCheck %s --check-prefix=NEWER
// RUN: echo '{"version": 1, "schedule": "isl tile=2"}' >%t && not terrace run %s -O3 --tuning %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: unknown scheduling algorithm 'isl tile=2'
// TUNE: s locality, tiles from the caches
// TUNE: the budget is spent after 1 of
// TUNE: saved in
// CHECK: 399
// NEWER: its version is 9, and this Terrace reads 1
func.func @main() -> index {
  %m = memref.alloca() : memref<20x20xindex>
  affine.for %i = 0 to 20 {
    affine.for %j = 0 to 20 {
      %position = affine.apply affine_map<(i, j) -> (i * 20 + j)>(%i, %j)
      affine.store %position, %m[%j, %i] : memref<20x20xindex>
    }
  }
  %last = affine.load %m[19, 19] : memref<20x20xindex>
  return %last : index
}

// -----

// The program is not overwritten, and is built with the rules that `tune` is given.
// RUN: cp %s own.mlir && not terrace tune own.mlir -o own.mlir 2>&1 && cmp %s own.mlir
// RUN: cp %s own.mlir && not terrace compile own.mlir --emit obj -o own.mlir 2>&1 && cmp %s own.mlir
// RUN: not terrace tune %s --rules missing.rules -o %t 2>&1 | FileCheck %s --check-prefix=RULES
// CHECK: the output would overwrite the input
// RULES: cannot read 'missing.rules'
func.func @main() {
  return
}
