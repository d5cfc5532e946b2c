// The dot product of each row of one matrix with each row of another.
#include "kernel.h"

enum { N = 800 };

ARRAY(double, A, [N][N])
ARRAY(double, B, [N][N])
ARRAY(double, C, [N][N])

void kernel(void) {
#pragma scop
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      double sum = 0;
      for (int k = 0; k < N; k++)
        sum += A[i][k] * B[j][k];
      C[i][j] = sum;
    }
#pragma endscop
}
