// Two dense layers with a rectifier between them.
#include "kernel.h"

enum { BATCH = 600, IN = 700, HIDDEN = 900, OUT = 500 };

ARRAY(float, x, [BATCH][IN])
ARRAY(float, first, [IN][HIDDEN])
ARRAY(float, bias, [HIDDEN])
ARRAY(float, hidden, [BATCH][HIDDEN])
ARRAY(float, second, [HIDDEN][OUT])
ARRAY(float, y, [BATCH][OUT])

void kernel(void) {
#pragma scop
  for (int b = 0; b < BATCH; b++)
    for (int h = 0; h < HIDDEN; h++) {
      hidden[b][h] = -350 * bias[h];
      for (int i = 0; i < IN; i++)
        hidden[b][h] += x[b][i] * first[i][h];
      hidden[b][h] = hidden[b][h] > 0 ? hidden[b][h] : 0;
    }
  for (int b = 0; b < BATCH; b++)
    for (int h = 0; h < HIDDEN; h++)
      for (int o = 0; o < OUT; o++)
        y[b][o] += hidden[b][h] * second[h][o];
#pragma endscop
}
