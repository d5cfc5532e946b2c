/* Prints what differs under fast math: a sum in order, a maximum with a NaN, and products that may be fused. */
#include <math.h>
#include <stdio.h>

int main(int count, char **words) {
  float terms[64], sum = 0;
  for (int i = 0; i < 64; i++) terms[i] = i ? count : 1 << 24;
  volatile double missing = __builtin_nan("");
  double x[2] = {count + 0x1p-30, missing}, r[4];
#pragma scop
  for (int i = 0; i < 64; i++) sum += terms[i];
  r[0] = fmax(1, x[1]);
  double product = x[0] * x[0];
  r[1] = product - (1 + 0x1p-29);
#pragma endscop
#pragma scop
  r[2] = x[0] * x[0] - (1 + 0x1p-29);
#pragma endscop
  {
#pragma STDC FP_CONTRACT OFF
#pragma scop
    r[3] = x[0] * x[0] - (1 + 0x1p-29);
#pragma endscop
  }
  printf("%.0f %g %g %g %g\n", sum, r[0], r[1], r[2], r[3]);
}
