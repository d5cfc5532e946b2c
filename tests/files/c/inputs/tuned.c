#include "check.h"

static double a[N][N], b[N][N];

int main(void) {
  RANDOM(double, a);
#pragma scop
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      b[i][j] = a[i][j] + a[j][i];
#pragma endscop
  SHOW(b);
}
