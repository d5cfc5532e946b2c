// RUN: bash %S/inputs/same-output.sh %S/inputs/conditional-stores.c --strict -O0
// RUN: bash %S/inputs/same-output.sh %S/inputs/conditional-stores.c --strict -O2 -march=x86-64
// RUN: bash %S/inputs/same-output.sh %S/inputs/conditional-stores.c --strict -O3 -march=native
// RUN: terrace cc -O2 -march=haswell -S -o %t %S/inputs/conditional-stores.c && cat %t
// CHECK: maskmov

// -----

// Lanes that are off add nothing to a conditional sum.
// RUN: terrace cc --strict -O3 -march=native %S/inputs/guarded-sum.c && ./a.out
// CHECK: 0.5 0.5
