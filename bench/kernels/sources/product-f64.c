// A matrix product, as the plain i, j, k nest.
#include "kernel.h"

enum { N = 1000 };

ARRAY(double, A, [N][N])
ARRAY(double, B, [N][N])
ARRAY(double, C, [N][N])

void kernel(void) {
#pragma scop
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k < N; k++)
        C[i][j] += A[i][k] * B[k][j];
#pragma endscop
}
