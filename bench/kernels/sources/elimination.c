// Gaussian elimination without pivoting, in place.
#include "kernel.h"

enum { N = 1400 };

ARRAY(double, A, [N][N])

void prepare(void) {
  for (int i = 0; i < N; i++) A[i][i] += N;
}

void kernel(void) {
#pragma scop
  for (int pivot = 0; pivot < N; pivot++)
    for (int row = pivot + 1; row < N; row++) {
      A[row][pivot] /= A[pivot][pivot];
      for (int column = pivot + 1; column < N; column++)
        A[row][column] -= A[row][pivot] * A[pivot][column];
    }
#pragma endscop
}
