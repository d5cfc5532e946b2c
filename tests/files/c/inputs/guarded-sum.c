/* With mask registers, the quotient is blended twice under one mask: for its guard, and for the sum. */
#include <stdio.h>

float sum_of_quotients(int n, const float *restrict dividends, const float *restrict divisors) {
  float sum = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    if (divisors[i] != 0) sum += dividends[i] / divisors[i];
#pragma endscop
  return sum;
}

int main(void) {
  float dividends[40] = {1, 1}, divisors[40] = {0, 2};
  printf("%g %g\n", sum_of_quotients(2, dividends, divisors), sum_of_quotients(40, dividends, divisors));
  return 0;
}
