// Heat flowing through a plate.
#include "kernel.h"

enum { N = 1500, STEPS = 60 };

ARRAY(double, u, [N][N])
ARRAY(double, v, [N][N])

void kernel(void) {
#pragma scop
  for (int step = 0; step < STEPS; step++) {
    for (int y = 1; y < N - 1; y++)
      for (int x = 1; x < N - 1; x++)
        v[y][x] = 0.6 * u[y][x] + 0.1 * (u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1]);
    for (int y = 1; y < N - 1; y++)
      for (int x = 1; x < N - 1; x++)
        u[y][x] = 0.6 * v[y][x] + 0.1 * (v[y - 1][x] + v[y + 1][x] + v[y][x - 1] + v[y][x + 1]);
  }
#pragma endscop
}
