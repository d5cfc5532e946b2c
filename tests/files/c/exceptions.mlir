// What C guards raises no floating-point exception and leaves errno alone.
// RUN: bash %S/inputs/same-output.sh %S/inputs/exceptions.c --strict -O0
// RUN: bash %S/inputs/same-output.sh %S/inputs/exceptions.c --strict -O1 -march=native
// RUN: bash %S/inputs/same-output.sh %S/inputs/exceptions.c --strict -O2 -march=x86-64
// RUN: bash %S/inputs/same-output.sh %S/inputs/exceptions.c --strict -O2 -march=native
// RUN: bash %S/inputs/same-output.sh %S/inputs/exceptions.c --strict -O3 -march=native
// RUN: terrace compile --strict %S/inputs/exceptions.c -o scheduled.c && cc -O0 -I %S/inputs scheduled.c -lm -o scheduled \
// RUN:   && cc -O0 -w %S/inputs/exceptions.c -lm -o reference && diff <(./reference) <(./scheduled)
// RUN: terrace cc -O2 -march=haswell -S -o %t %S/inputs/exceptions.c && cat %t
// CHECK-DAG: vdivpd %ymm
// CHECK-DAG: vsqrtpd %ymm
