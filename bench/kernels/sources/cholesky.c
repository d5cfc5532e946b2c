// The Cholesky factor of a positive definite matrix, column by column.
#include <math.h>

#include "kernel.h"

enum { N = 1300 };

ARRAY(double, A, [N][N])

void prepare(void) {
  for (int i = 0; i < N; i++) A[i][i] += N;
}

void kernel(void) {
#pragma scop
  for (int column = 0; column < N; column++) {
    for (int row = column; row < N; row++)
      for (int earlier = 0; earlier < column; earlier++)
        A[row][column] -= A[row][earlier] * A[column][earlier];
    A[column][column] = sqrt(A[column][column]);
    for (int row = column + 1; row < N; row++)
      A[row][column] /= A[column][column];
  }
#pragma endscop
}
