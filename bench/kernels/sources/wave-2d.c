// Waves on a membrane, by leapfrog steps.
#include "kernel.h"

enum { N = 1600, STEPS = 100 };

ARRAY(float, height, [N][N])
ARRAY(float, speed, [N][N])

void kernel(void) {
#pragma scop
  for (int step = 0; step < STEPS; step++) {
    for (int y = 1; y < N - 1; y++)
      for (int x = 1; x < N - 1; x++)
        speed[y][x] += 0.1f * (height[y - 1][x] + height[y + 1][x] + height[y][x - 1] + height[y][x + 1] - 4 * height[y][x]);
    for (int y = 1; y < N - 1; y++)
      for (int x = 1; x < N - 1; x++)
        height[y][x] += speed[y][x];
  }
#pragma endscop
}
