// Many independent tridiagonal systems, by the Thomas algorithm.
#include "kernel.h"

enum { SYSTEMS = 4000, N = 1000 };

ARRAY(double, diagonal, [SYSTEMS][N])
ARRAY(double, x, [SYSTEMS][N])

void prepare(void) {
  for (int s = 0; s < SYSTEMS; s++) diagonal[s][0] += 4;
}

void kernel(void) {
#pragma scop
  for (int s = 0; s < SYSTEMS; s++) {
    for (int i = 1; i < N; i++) {
      diagonal[s][i] += 4 - 1 / diagonal[s][i - 1];
      x[s][i] -= x[s][i - 1] / diagonal[s][i - 1];
    }
    x[s][N - 1] /= diagonal[s][N - 1];
    for (int i = N - 2; i >= 0; i--)
      x[s][i] = (x[s][i] - x[s][i + 1]) / diagonal[s][i];
  }
#pragma endscop
}
