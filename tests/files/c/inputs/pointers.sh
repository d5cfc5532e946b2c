#!/bin/bash
# pointers.sh N: prints a program whose region has 2 N pointers. It is called with arrays that are apart, with two that
# are only read being the same, and with one that is read overlapping one that is written.
last=$(($1 - 1))
each() { for i in $(seq 0 $last); do printf '%s' "${1//@/$i}"; done; }
cat <<END
#include "check.h"
static float a[$1][9], b[$1][9];
static void add(int n, float *first, float *second $(each ', float *a@, float *b@')) {
#pragma scop
  for (int i = 0; i < n; i++) {
$(each $'    a@[i] += b@[i];\n')
    a0[i] += first[i] * second[i];
  }
#pragma endscop
}
static void call(float *first, float *second) { add(8, first, second $(each ', a[@], b[@]')); SHOW(a); }
int main(void) {
  static float spare[2][8];
  RANDOM(float, a); RANDOM(float, b); RANDOM(float, spare);
  call(spare[0], spare[1]);
  call(b[1], b[1]);
  call(spare[0], a[$last] + 1);
  call(a[0] + 1, spare[1]);
}
END
