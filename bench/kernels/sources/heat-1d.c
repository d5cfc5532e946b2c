// Heat flowing along a rod.
#include "kernel.h"

enum { N = 1000000, STEPS = 100 };

ARRAY(double, u, [N])
ARRAY(double, v, [N])

void kernel(void) {
#pragma scop
  for (int step = 0; step < STEPS; step++) {
    for (int i = 1; i < N - 1; i++)
      v[i] = 0.5 * u[i] + 0.25 * (u[i - 1] + u[i + 1]);
    for (int i = 1; i < N - 1; i++)
      u[i] = 0.5 * v[i] + 0.25 * (v[i - 1] + v[i + 1]);
  }
#pragma endscop
}
