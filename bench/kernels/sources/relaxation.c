// Poisson's equation by Gauss-Seidel sweeps.
#include "kernel.h"

enum { N = 1000, SWEEPS = 60 };

ARRAY(double, u, [N][N])
ARRAY(double, source, [N][N])

void kernel(void) {
#pragma scop
  for (int sweep = 0; sweep < SWEEPS; sweep++)
    for (int y = 1; y < N - 1; y++)
      for (int x = 1; x < N - 1; x++)
        u[y][x] = 0.25 * (source[y][x] + u[y + 1][x] + u[y][x + 1] + u[y - 1][x] + u[y][x - 1]);
#pragma endscop
}
