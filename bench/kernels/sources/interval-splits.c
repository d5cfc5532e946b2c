// The cheapest way to cut each interval into parts.
#include "kernel.h"

enum { N = 1100 };

ARRAY(int, cost, [N][N])

void kernel(void) {
#pragma scop
  for (int from = N - 1; from >= 0; from--)
    for (int to = from + 2; to < N; to++)
      for (int cut = from + 1; cut < to; cut++) {
        int parts = cost[from][cut] + cost[cut][to];
        cost[from][to] = parts < cost[from][to] ? parts : cost[from][to];
      }
#pragma endscop
}
