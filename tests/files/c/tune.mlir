// Every candidate is built and run, and the winner's program prints what the system compiler's does.
// RUN: terrace tune %S/inputs/tuned.c --budget 100000 -o %t -- -DN=40 2>&1
// RUN: cc -DN=40 -ffp-contract=off %S/inputs/tuned.c -o plain && terrace cc -O3 --tuning %t -DN=40 %S/inputs/tuned.c -o tuned \
// RUN:   && diff <(./plain) <(./tuned)
// CHECK-NOT: refused
// CHECK: s locality, tiles from the caches
// CHECK-COUNT-12: {{^ *[0-9.]+}} s
// CHECK-NEXT: saved in
