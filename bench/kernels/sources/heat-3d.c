// Heat flowing through a cube.
#include "kernel.h"

enum { N = 130, STEPS = 40 };

ARRAY(double, u, [N][N][N])
ARRAY(double, v, [N][N][N])

void kernel(void) {
#pragma scop
  for (int step = 0; step < STEPS; step++) {
    for (int z = 1; z < N - 1; z++)
      for (int y = 1; y < N - 1; y++)
        for (int x = 1; x < N - 1; x++)
          v[z][y][x] = 0.4 * u[z][y][x] + 0.1 * (u[z - 1][y][x] + u[z + 1][y][x] + u[z][y - 1][x] +
                                                 u[z][y + 1][x] + u[z][y][x - 1] + u[z][y][x + 1]);
    for (int z = 1; z < N - 1; z++)
      for (int y = 1; y < N - 1; y++)
        for (int x = 1; x < N - 1; x++)
          u[z][y][x] = 0.4 * v[z][y][x] + 0.1 * (v[z - 1][y][x] + v[z + 1][y][x] + v[z][y - 1][x] +
                                                 v[z][y + 1][x] + v[z][y][x - 1] + v[z][y][x + 1]);
  }
#pragma endscop
}
