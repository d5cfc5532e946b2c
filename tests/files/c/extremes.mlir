// RUN: bash %S/inputs/compare.sh %S/inputs/extremes.c 2 -O3
// RUN: bash %S/inputs/compare.sh %S/inputs/extremes.c 2 -O0

// -----

// RUN: terrace cc -w -std=c11 -O3 %S/inputs/misleading.c 2>&1 && ./a.out
// CHECK: thread-local
// CHECK: its condition does not compare the counter
// CHECK: its length was computed before
// CHECK: cannot take {{.*}}y1
// CHECK: it is not a run of whole statements
// CHECK: 7 0 163 2

// -----

// New loops would name the variable, and the macro would be expanded a second time.
// RUN: printf 'int a[8], n = 4;\n#define n (2 * n)\nvoid f(void) {\n#pragma scop\n' >twice.c \
// RUN:   && printf 'for (int i = 0; i < n; i++) a[i] = 1;\n#pragma endscop\n}\n' >>twice.c && not terrace compile twice.c -o new.c 2>&1
// CHECK: 'n' is a macro as well as a variable
