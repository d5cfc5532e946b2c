// The distances between all pairs of nodes of a graph.
#include "kernel.h"

enum { N = 800 };

ARRAY(int, distance, [N][N])

void kernel(void) {
#pragma scop
  for (int via = 0; via < N; via++)
    for (int from = 0; from < N; from++)
      for (int to = 0; to < N; to++) {
        int detour = distance[from][via] + distance[via][to];
        distance[from][to] = detour < distance[from][to] ? detour : distance[from][to];
      }
#pragma endscop
}
