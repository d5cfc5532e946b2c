/* Nests that reach the register tiler only after some preparation. */
#include "check.h"

enum { N = 232 };

static double a[N][N], b[N][N];
static float u[40][528], v[40][528];

/* The division runs only in the tiles on the diagonal. */
static void eliminate(int n) {
#pragma scop
  for (int pivot = 0; pivot < n; pivot++)
    for (int row = pivot + 1; row < n; row++) {
      a[row][pivot] /= a[pivot][pivot];
      for (int column = pivot + 1; column < n; column++)
        a[row][column] -= a[row][pivot] * a[pivot][column];
    }
#pragma endscop
}

/* Each column has a state of its own, in scalars that all share. */
static void filter(int rows, int columns) {
  double last, before;
#pragma scop
  for (int column = 0; column < columns; column++) {
    last = before = 0;
    for (int row = 0; row < rows; row++) {
      b[row][column] = a[row][column] + 0.5 * last - 0.25 * before;
      before = last;
      last = b[row][column];
    }
  }
#pragma endscop
}

/* The rows start anywhere within a vector. */
static void smooth(int first, int end) {
#pragma scop
  for (int step = 0; step < 36; step++) {
    for (int y = 1; y < 39; y++)
      for (int x = first; x < end; x++)
        v[y][x] = 0.25f * (u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1]);
    for (int y = 1; y < 39; y++)
      for (int x = first; x < end; x++)
        u[y][x] = v[y][x];
  }
#pragma endscop
}

int main(void) {
  int sizes[] = {0, 1, 95, 97, 193, N};
  for (int at = 0; at < 6; at++) {
    RANDOM(double, a);
    for (int i = 0; i < N; i++) a[i][i] += 1e5;
    eliminate(sizes[at]);
    filter(sizes[5 - at], sizes[at]);
    RANDOM(float, u);
    smooth(1 + 3 * at, 2 * sizes[at] + 3);
    SHOW(a), SHOW(b), SHOW(u), SHOW(v);
  }
}
