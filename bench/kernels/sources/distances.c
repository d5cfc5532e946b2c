// The squared distance between each pair of points.
#include "kernel.h"

enum { N = 1500, AXES = 128 };

ARRAY(float, points, [N][AXES])
ARRAY(float, squares, [N][N])

void kernel(void) {
#pragma scop
  for (int a = 0; a < N; a++)
    for (int b = 0; b < N; b++) {
      squares[a][b] = 0;
      for (int axis = 0; axis < AXES; axis++)
        squares[a][b] += (points[a][axis] - points[b][axis]) * (points[a][axis] - points[b][axis]);
    }
#pragma endscop
}
