// The lower triangle of the Gram matrix of the columns of a table.
#include "kernel.h"

enum { N = 900 };

ARRAY(double, table, [N][N])
ARRAY(double, G, [N][N])

void kernel(void) {
#pragma scop
  for (int a = 0; a < N; a++)
    for (int b = 0; b <= a; b++) {
      G[a][b] = 0;
      for (int row = 0; row < N; row++)
        G[a][b] += table[row][a] * table[row][b];
    }
#pragma endscop
}
