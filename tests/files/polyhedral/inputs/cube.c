double u[50][50][50], v[50][50][50];

#define SWEEP(to, from)                                                                          \
  for (int z = 1; z < 49; z++)                                                                   \
    for (int y = 1; y < 49; y++)                                                                 \
      for (int x = 1; x < 49; x++)                                                               \
        to[z][y][x] = from[z][y][x] + from[z - 1][y][x] + from[z + 1][y][x] + from[z][y - 1][x] + \
                      from[z][y + 1][x] + from[z][y][x - 1] + from[z][y][x + 1];

void diffuse(void) {
#pragma scop
  for (int step = 0; step < 20; step++) {
    SWEEP(v, u)
    SWEEP(u, v)
  }
#pragma endscop
}
