// Past a limit there is an error that names it, also with little memory.
// RUN: ulimit -v 2000000 && terrace opt %s --verify-diagnostics
// expected-error @below {{the width is above the limit of 16777215 bits}}
func.func private @wide(i16777216)

// -----

// expected-error @below {{has more than 65536 lanes, its limit}}
%steps = vector.step : vector<1000000000xindex>

// -----

// RUN: ulimit -v 2000000 && { printf 'func.func private @f(memref<'; printf '1x%.0s' {0..256}; echo 'i8>)'; } | not terrace opt 2>&1
// CHECK: the rank is above the limit of 256

// -----

// RUN: ulimit -v 2000000 && terrace opt %s -O2 | FileCheck %s --check-prefix=FOLDED
// RUN: ulimit -v 2000000 && not terrace run %s --engine interp -p '' 2>&1
// FOLDED: return %c1_i8
// CHECK: 'vector.broadcast' op has more than 65536 lanes, the limit for evaluation
func.func @main() -> i8 {
  %one = arith.constant 1 : i8
  %all = vector.broadcast %one : i8 to vector<1000000000xi8>
  %lane = vector.extract %all[7] : i8 from vector<1000000000xi8>
  return %lane : i8
}

// -----

// A huge splat stays small in IR and in C. Machine code would have to spell it out.
// RUN: ulimit -v 2000000 && terrace opt %s -O3 | FileCheck %s --check-prefix=IR
// RUN: ulimit -v 2000000 && terrace compile %s --emit c | FileCheck %s --check-prefix=C
// RUN: ulimit -v 2000000 && not terrace compile %s -o %t 2>&1
// RUN: ulimit -v 2000000 && not terrace compile %s --target hexagon -o %t 2>&1
// RUN: ulimit -v 2000000 && not terrace run %s --engine interp -p '' 2>&1
// IR: dense<7>
// C: [0 ... 499999999] = 7
// CHECK: has 2000000000 bytes of initial data, above the limit of 256 MiB
memref.global @sevens : memref<500000000xi32> = dense<7>
func.func @main() -> i32 {
  %sevens = memref.get_global @sevens : memref<500000000xi32>
  %last = affine.load %sevens[499999999] : memref<500000000xi32>
  return %last : i32
}

// -----

// Below the limit, it stays small in assembly too.
// RUN: terrace compile %s -o %t.s && test $(wc -c <%t.s) -lt 2000 && cc %t.s -o %t && { %t || echo $?; }
// RUN: terrace compile %s -o %t.c && cc %t.c -o %t && { %t || echo $?; }
// CHECK: 7
// RESULT: 7
memref.global @sevens : memref<100001xi32> = dense<7>
func.func @main() -> i32 {
  %sevens = memref.get_global @sevens : memref<100001xi32>
  %last = affine.load %sevens[100000] : memref<100001xi32>
  return %last : i32
}

// -----

// RUN: ulimit -v 2000000 && not terrace run %s 2>&1
// RUN: ulimit -v 2000000 && not terrace run %s -O0 2>&1
// CHECK: :13: error: check failed: there is not enough memory
func.func @main() -> index {
  %size = arith.constant 3000000000 : index
  %buffer = memref.alloc(%size) : memref<?xi8>
  %address = memref.extract_aligned_pointer_as_index %buffer : memref<?xi8> -> index
  return %address : index
}

// -----

// A size in bytes that wraps to a small one is refused too. With no elements, the other sizes do not matter.
// RUN: not terrace run %s -- 1 2305843009213693952 2>&1
// RUN: not terrace run %s -O0 -- 4294967296 4294967296 2>&1
// RUN: not terrace run %s --target hexagon -- 65536 8192 2>&1
// RUN: not terrace run %s --entry strided -- 1152921504606846977 2>&1
// RUN: terrace run %s -- 0 2305843009213693952 | FileCheck %s --check-prefix=FITS
// RUN: terrace run %s -- 2305843009213693952 0 | FileCheck %s --check-prefix=FITS
// RUN: terrace run %s --target hexagon -- 30 40 | FileCheck %s --check-prefix=FITS
// RUN: terrace run %s --entry strided -- 30 | FileCheck %s --check-prefix=FITS
// CHECK: error: check failed: there is not enough memory
// FITS: {{^[0-9]+$}}
func.func @main(%rows: index, %columns: index) -> index {
  %buffer = memref.alloc(%rows, %columns) : memref<?x?xf64>
  %address = memref.extract_aligned_pointer_as_index %buffer : memref<?x?xf64> -> index
  return %address : index
}

func.func @strided(%size: index) -> index {
  %buffer = memref.alloc(%size) : memref<?xf64, strided<[2]>>
  %address = memref.extract_aligned_pointer_as_index %buffer : memref<?xf64, strided<[2]>> -> index
  return %address : index
}

// -----

// A full disk is an error, and leaves the old file and nothing else.
// RUN: not terrace opt %s -o /dev/full 2>&1
// RUN: not terrace opt %s 2>&1 >/dev/full
// RUN: echo old >kept && seq -f 'func.func private @f%g()' 500 >long.mlir && trap '' XFSZ && ulimit -f 1 \
// RUN:   && not terrace opt long.mlir -o kept 2>&1 && test "$(cat kept)" = old && ! ls -A | grep terrace
// CHECK: error: cannot write
func.func private @f()

// -----

// Brackets that never close are refused at once, also after what looks like a comment.
// RUN: { printf 'r: arith.cmpi'; printf '<a%.0s' {1..45}; echo '(x, y) => x'; } > open.rules
// RUN: not terrace opt %s --rules open.rules --egraph 2>&1
// RUN: { printf 'r: arith.cmpi<a//'; printf '<a%.0s' {1..100000}; echo '(x, y) => x'; } > open.rules
// RUN: not terrace opt %s --rules open.rules --egraph 2>&1 | cut -c1-80
// CHECK: open.rules:1:{{[0-9]+}}: error: expected
