// RUN: bash %S/inputs/compare.sh %S/inputs/unwritten.c 1 -O3
// RUN: bash %S/inputs/compare.sh %S/inputs/unwritten.c 1 -O0
// RUN: terrace compile %S/inputs/unwritten.c -o new.c && clang-22 -O2 new.c && ./a.out
// OUT: 5 6 7 nan 8
// OUT: 5 6 7 nan 8
// OUT: 1 5 9 7 163
// OUT: 4
