// An image convolved with a 9 x 9 window.
#include "kernel.h"

enum { N = 2000, W = 9 };

ARRAY(float, image, [N + W][N + W])
ARRAY(float, window, [W][W])
ARRAY(float, blurred, [N][N])

void kernel(void) {
#pragma scop
  for (int y = 0; y < N; y++)
    for (int x = 0; x < N; x++)
      for (int dy = 0; dy < W; dy++)
        for (int dx = 0; dx < W; dx++)
          blurred[y][x] += window[dy][dx] * image[y + dy][x + dx];
#pragma endscop
}
