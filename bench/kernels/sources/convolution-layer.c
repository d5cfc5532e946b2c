// A 3 x 3 convolution between two stacks of channels.
#include "kernel.h"

enum { CHANNELS = 64, N = 112 };

ARRAY(float, in, [CHANNELS][N + 2][N + 2])
ARRAY(float, weights, [CHANNELS][CHANNELS][3][3])
ARRAY(float, out, [CHANNELS][N][N])

void kernel(void) {
#pragma scop
  for (int o = 0; o < CHANNELS; o++)
    for (int y = 0; y < N; y++)
      for (int x = 0; x < N; x++)
        for (int i = 0; i < CHANNELS; i++)
          for (int dy = 0; dy < 3; dy++)
            for (int dx = 0; dx < 3; dx++)
              out[o][y][x] += weights[o][i][dy][dx] * in[i][y + dy][x + dx];
#pragma endscop
}
