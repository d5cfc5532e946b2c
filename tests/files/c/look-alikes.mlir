// Only the two regions on structs with another layout are left to the system compiler.
// RUN: cc -w -O0 %S/inputs/look-alikes.c -o reference && ./reference > expected
// RUN: terrace cc -O3 -march=native -no-pie %S/inputs/look-alikes.c 2> warnings && ./a.out | diff expected -
// RUN: grep -c 'cannot take' warnings
// OUT: 2
