// Forward substitution with many right-hand sides.
#include "kernel.h"

enum { N = 900 };

ARRAY(double, A, [N][N])
ARRAY(double, X, [N][N])

void prepare(void) {
  for (int i = 0; i < N; i++) A[i][i] += N;
}

void kernel(void) {
#pragma scop
  for (int side = 0; side < N; side++)
    for (int row = 0; row < N; row++) {
      for (int known = 0; known < row; known++)
        X[row][side] -= A[row][known] * X[known][side];
      X[row][side] /= A[row][row];
    }
#pragma endscop
}
