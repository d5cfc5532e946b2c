// The edit distance between two sequences.
#include "kernel.h"

enum { N = 4000 };

ARRAY(int, first, [N])
ARRAY(int, second, [N])
ARRAY(int, cost, [N][N])

void prepare(void) {
  for (int i = 0; i < N; i++) first[i] %= 4, second[i] %= 4, cost[i][0] = cost[0][i] = i;
}

void kernel(void) {
#pragma scop
  for (int i = 1; i < N; i++)
    for (int j = 1; j < N; j++) {
      int skip = (cost[i - 1][j] < cost[i][j - 1] ? cost[i - 1][j] : cost[i][j - 1]) + 1;
      int match = cost[i - 1][j - 1] + (first[i] != second[j]);
      cost[i][j] = skip < match ? skip : match;
    }
#pragma endscop
}
