// A vector multiplied by a matrix and by its transpose, many times.
#include "kernel.h"

enum { N = 1500, STEPS = 30 };

ARRAY(double, A, [N][N])
ARRAY(double, x, [N])
ARRAY(double, y, [N])

void kernel(void) {
#pragma scop
  for (int step = 0; step < STEPS; step++) {
    for (int i = 0; i < N; i++) {
      y[i] = 0;
      for (int j = 0; j < N; j++)
        y[i] += A[i][j] * x[j];
    }
    for (int j = 0; j < N; j++) {
      x[j] = 0;
      for (int i = 0; i < N; i++)
        x[j] += A[i][j] * y[i];
      x[j] *= 2e-6;
    }
  }
#pragma endscop
}
