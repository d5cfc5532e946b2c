// Expanded temporaries take a bounded amount of memory, and the source's loops run if there is none.
// RUN: cc -O1 -ffp-contract=off %S/inputs/strips.c -o plain && ./plain > expected
// RUN: terrace cc -O3 --strict --remarks %S/inputs/strips.c -o new 2>&1 | FileCheck %s
// RUN: ./new | cmp - expected && ./new no-heap | cmp - expected && grep -q 'little memory' expected
// RUN: terrace cc -O3 --strict --parallel %S/inputs/strips.c -o new && OMP_NUM_THREADS=2 ./new | cmp - expected
// RUN: terrace cc -O3 --strict --schedule pluto %S/inputs/strips.c -o new && ./new | cmp - expected
// RUN: terrace compile %S/inputs/strips.c -o new.c && cc -O1 -ffp-contract=off new.c -o new
// RUN: ./new | cmp - expected && ./new no-heap | cmp - expected
// CHECK-COUNT-3: temporaries expanded: 1
