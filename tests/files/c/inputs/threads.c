/* Nests that are large enough for several tiles and for threads. */
#include "check.h"

#define MAX(a, b) ((a) >= (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

enum { ROD = 5000, CUBE = 30, TABLE = 530, WIDE = 700 };

static double u[ROD], v[ROD], p[CUBE][CUBE][CUBE], q[CUBE][CUBE][CUBE], grid[WIDE][WIDE], sums[WIDE];
static int table[TABLE][TABLE];

static void rod(int steps, int n) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      v[i] = 0.3 * (u[i - 1] + u[i] + u[i + 1]);
    for (int i = 2; i < n - 2; i++)
      u[i] = 0.3 * (v[i - 2] + v[i] + v[i + 2]);
  }
#pragma endscop
  SHOW(u);
}

static void cube(int steps) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int z = 1; z < CUBE - 1; z++)
      for (int y = 1; y < CUBE - 1; y++)
        for (int x = 1; x < CUBE - 1; x++)
          q[z][y][x] = 0.3 * (p[z - 1][y][x] + p[z][y + 1][x] + p[z][y][x - 1]);
    for (int z = 1; z < CUBE - 1; z++)
      for (int y = 1; y < CUBE - 1; y++)
        for (int x = 1; x < CUBE - 1; x++)
          p[z][y][x] = 0.3 * (q[z + 1][y][x] + q[z][y + 1][x] + q[z][y][x + 1]);
  }
#pragma endscop
  SHOW(p);
}

/* Both statements take maxima, so the first may wait for the second. */
static void maxima(int n) {
  FILL(int, table, next() % 1000);
#pragma scop
  for (int i = n - 1; i >= 0; i--)
    for (int j = i + 1; j < n; j++) {
      table[i][j] = MAX(table[i][j], table[i][j - 1] + 900);
      for (int k = i + 1; k < j; k++)
        table[i][j] = MAX(table[i][j], table[i][k] + table[k + 1][j]);
    }
#pragma endscop
  SHOW(table);
}

/* Here the order of the two shows. */
static void minimum_then_maxima(int n) {
  FILL(int, table, next() % 1000);
#pragma scop
  for (int i = n - 1; i >= 0; i--)
    for (int j = i + 1; j < n; j++) {
      table[i][j] = MIN(table[i][j], table[i][j - 1]);
      for (int k = i + 1; k < j; k++)
        table[i][j] = MAX(table[i][j], table[i][k] + table[k + 1][j]);
    }
#pragma endscop
  SHOW(table);
}

/* And here, since the first also computes with the old value. */
static void doubling_then_maxima(int n) {
  FILL(int, table, next() % 1000);
#pragma scop
  for (int i = n - 1; i >= 0; i--)
    for (int j = i + 1; j < n; j++) {
      int old = table[i][j];
      table[i][j] = MAX(old, (old * 2 + table[i][j - 1]) & 0xffff);
      for (int k = i + 1; k < j; k++)
        table[i][j] = MAX(table[i][j], table[i][k] + table[k + 1][j]);
    }
#pragma endscop
  SHOW(table);
}

/* Row k changes while the others read it. */
static void paths(int n) {
  FILL(int, table, next() % 1000);
#pragma scop
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        int detour = table[i][k] + table[k][j];
        table[i][j] = (table[i][j] + detour) & 0xffff;
      }
#pragma endscop
  SHOW(table);
}

static void columns(int n) {
#pragma scop
  for (int k = 0; k < n / 100; k++) {
    for (int i = 0; i < n; i++)
      for (int j = k + 1; j < n; j++)
        sums[j] = sums[j] * 0.5 + grid[i][j] * grid[i][k] * 1e-4;
    for (int i = 0; i < n; i++)
      for (int j = k + 1; j < n; j++)
        grid[i][j] -= sums[j] * grid[i][k] * 1e-3;
  }
#pragma endscop
  SHOW(sums);
}

/* The scalars are private to a row in the first nest. In the second they are not, since one is read afterwards. */
static void filter(int n) {
  double last, before, kept = 0;
#pragma scop
  for (int i = 0; i < n; i++) {
    last = before = 0;
    for (int j = 0; j <= i; j++) {
      grid[i][j] += 0.5 * last - 0.25 * before;
      before = last;
      last = grid[i][j];
    }
  }
  for (int i = 0; i < n; i++) {
    kept = 0;
    for (int j = 0; j < n; j++)
      grid[j][i] = kept = 0.5 * kept + grid[j][i];
  }
#pragma endscop
  SHOW(grid);
  SHOW(kept);
}

int main(void) {
  RANDOM(double, u);
  RANDOM(double, p);
  RANDOM(double, grid);
  for (int part = 1; part < 200; part *= 13) {
    rod(70 / part, ROD / part);
    cube(21 / part);
    maxima(TABLE / part);
    minimum_then_maxima(100 / part);
    doubling_then_maxima(100 / part);
    paths(400 / part);
    columns(WIDE / part);
    filter(WIDE / part);
  }
}
