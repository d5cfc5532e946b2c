// The errors are within the bounds that the manual states, with fused multiply-adds and without.
// RUN: cc -O1 -c %S/inputs/vector-math-errors.c -o errors.o
// RUN: terrace cc --strict -O2 -ffast-math -march=x86-64 -c %S/inputs/vector-math.c -o k.o && cc errors.o k.o -lm && ./a.out
// RUN: terrace cc --strict -O3 -ffast-math -march=native -c %S/inputs/vector-math.c -o k.o && cc errors.o k.o -lm && ./a.out
// CHECK: exp: {{.*}} ulp
// CHECK: pow: {{.*}} ulp

// -----

// The library is left only the sines and cosines of large arguments. Without the flag, it computes everything.
// RUN: terrace cc -O2 -ffast-math -c %S/inputs/vector-math.c -o k.o && nm -u k.o | FileCheck %s --check-prefix=FAST
// RUN: terrace cc -O2 -c %S/inputs/vector-math.c -o k.o && nm -u k.o | FileCheck %s --check-prefix=EXACT
// FAST: U cosf
// FAST-NOT: U {{erf|exp|log|pow|tanh}}
// EXACT-COUNT-20: U {{cos|erf|exp|log|pow|sin|tanh}}
