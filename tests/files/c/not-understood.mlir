// What the front end does not fully understand goes to the system compiler.

// Extensions, attributes and pragmas.
// RUN: bash %S/inputs/same-output.sh %S/inputs/unknown.c -O2 2>&1
// CHECK: the call of 'lgamma'
// CHECK: 'renamed': it is declared earlier
// CHECK: 'bits': it is declared with an attribute
// CHECK: 'scale': it is of a type that only
// CHECK: 'ONE': it is an enumerator whose type
// CHECK: it declares an enum within an expression
// CHECK: it is not a run of whole statements
// CHECK: the call of 'cbrt': this file defines it
// CHECK: its function has the attribute 'target'
// CHECK: '#pragma STDC FENV_ACCESS ON' holds there
// CHECK: '#pragma GCC optimize("wrapv")' holds there
// CHECK-NOT: warning

// -----

// C23.
// RUN: TERRACE_CC=clang-22 bash %S/inputs/same-output.sh %S/inputs/c23.c -std=c23 2>&1
// CHECK: 't': it is declared with 'auto' and no type
// CHECK: the declaration of 'u': it is declared with 'auto' and no type
// CHECK: 't': it is of a type that only
// CHECK: 'FIRST': it is an enumerator whose type
// CHECK-NOT: warning

// -----

// OpenMP.
// RUN: bash %S/inputs/same-output.sh %S/inputs/openmp.c -fopenmp 2>&1
// CHECK: it makes 't' private
// CHECK: it makes 'i' private
// CHECK: reduction(max
// CHECK: the pragma before it needs its first statement
// CHECK: an OpenMP or OpenACC construct around it
// CHECK: 'own': it is thread-private
// CHECK-NOT: warning

// -----

// Without its flag, the directives of OpenMP mean nothing.
// RUN: terrace cc --strict -c %S/inputs/openmp.c -o %t
