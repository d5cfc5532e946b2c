// RUN: cc -O1 -fno-inline %S/inputs/locals.c -pthread && ./a.out >expected && for level in 0 2 3; do \
// RUN:   terrace cc --strict -O$level -fno-inline %S/inputs/locals.c -pthread && ./a.out | diff expected - || exit 1; done
// RUN: cc -O1 -fno-inline %S/inputs/locals.c -pthread && ./a.out >expected \
// RUN:   && terrace compile --strict %S/inputs/locals.c -o new.c && cc -O1 -fno-inline new.c -pthread && ./a.out | diff expected -
// RUN: terrace opt --strict %S/inputs/locals.c | mlir-opt-22 -o /dev/null

// -----

// An array in a loop does not part the nest.
// RUN: terrace opt %S/inputs/locals.c
// CHECK-LABEL: func.func @perhaps_never
// CHECK: memref.alloca_scope
// CHECK: arith.select
// CHECK-NEXT: memref.alloca(
// CHECK-NEXT: affine.for
// CHECK-NEXT: affine.for
