// The mean and the variance of each column of a table.
#include "kernel.h"

enum { ROWS = 4000, COLUMNS = 3000 };

ARRAY(double, table, [ROWS][COLUMNS])
ARRAY(double, mean, [COLUMNS])
ARRAY(double, variance, [COLUMNS])

void kernel(void) {
#pragma scop
  for (int c = 0; c < COLUMNS; c++) {
    mean[c] = variance[c] = 0;
    for (int r = 0; r < ROWS; r++)
      mean[c] += table[r][c];
    mean[c] /= ROWS;
    for (int r = 0; r < ROWS; r++)
      variance[c] += (table[r][c] - mean[c]) * (table[r][c] - mean[c]);
    variance[c] /= ROWS;
  }
#pragma endscop
}
