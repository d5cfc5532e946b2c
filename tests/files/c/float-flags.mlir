// RUN: run() { terrace cc --strict -O2 -march=native "$@" %S/inputs/float-flags.c -lm -o %t && %t; }; \
// RUN: run -ffast-math -fno-associative-math -fno-finite-math-only -ffp-contract=off; \
// RUN: run -fno-fast-math -Ofast; \
// RUN: run -ffp-contract=on | cut -d' ' -f1-3,5; \
// RUN: run -ffp-contract=fast | cut -d' ' -f1,2,5; \
// RUN: run --fp-contract | cut -d' ' -f1,2,5
// OUT: 16777216 1 0 0 0
// OUT: 16777216 1 0 0 0
// OUT: 16777216 1 0 0
// OUT: 16777216 1 0
// OUT: 16777216 1 0

// -----

// Of three products, one is written in the expression of its sum and under no pragma.
// RUN: terrace cc -O2 -march=haswell -ffp-contract=on -S %S/inputs/float-flags.c -o %t && grep -c vfm %t
// OUT: 1
