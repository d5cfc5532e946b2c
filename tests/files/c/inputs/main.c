#include <stdio.h>

void scale(int n, double *a);

static double kernel(const double *a) {
  double sum = 0;
#pragma scop
  for (int i = 0; i < 4; i++)
    sum += a[i];
#pragma endscop
  return sum;
}

int main(void) {
  double a[4] = {1, 2, 3, 4};
  scale(2, a);
  printf("%g\n", kernel(a));
  return 0;
}
