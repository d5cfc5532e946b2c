#include "check.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static double a[64], b[64], grid[20][20];

static void steps(int n, int m) {
  int i = -1, j = -2, k = -3;
#pragma scop
  for (i = n; i >= 2; i -= 3)
    a[i] += a[i - 2];
  for (j = 1; n > j; j = j + 4)
    for (k = j; k > m; --k)
      b[k] -= a[j] * k;
#pragma endscop
  printf("%d %d %d\n", i, j, k);
}

static void windows(int n, int m) {
  int i, j = 99;
#pragma scop
  for (i = 0; i <= n; i++) {
    for (j = MAX(0, i - 3); j < MIN(m, i + 3) + 1 && j < 18; j += 2)
      grid[i][j] += a[i + j];
    for (int k = MIN(i, m); k >= MAX(1, i - 4); k--)
      grid[i][k - 1] *= 0.5;
  }
#pragma endscop
  printf("%d %d\n", i, j);
}

/* The ends are computed as `int`s, and have to fit the counters. */
static void narrow_windows(int n, int m) {
  short i, j = 99;
  signed char k = 7;
#pragma scop
  for (i = 0; i <= n; i++) {
    for (j = MAX(0, i - 3); j < m; j += 2)
      grid[i][j] -= a[i + j];
    for (k = MIN(i + 1, m) - 1; k >= 1; k -= 2)
      grid[i][k - 1] *= 1.5;
  }
#pragma endscop
  printf("%d %d %d\n", i, j, k);
}

static void divisions(int n) {
#pragma scop
  for (int i = 0; i < n / 2; i++)
    a[i / 3] += b[i % 5] + b[(n - 1 - i) >> 1];
  for (int i = -7; i + 1 < n % 9; i++) {
    b[i / 2 + 10] += i % 3;
    if (i % 2 == -1)
      a[i + 7] = -a[i + 7];
  }
#pragma endscop
}

static void unsigned_counters(size_t n, unsigned m) {
  unsigned char small;
#pragma scop
  for (size_t i = n; i > 0; i--)
    a[i - 1] += a[i];
  for (unsigned i = 1; i < m - 1 && i != 9; i++)
    b[i] += b[i - 1];
  for (size_t i = 0; i + 2 <= n; i += 2)
    a[i] -= a[i + 1];
  for (unsigned i = 0; i + 1 < m; i++)
    b[i] -= b[i + 1];
  for (small = 3; small < n; small += 2)
    a[small] *= 1.5;
#pragma endscop
  printf("%d\n", small);
}

static void conditions(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (i == 0 || j == 0 || i == n - 1)
        grid[i][j] = i > 0 ? grid[i - 1][j] : 1;
      else if (i != j && (i + j) % 3)
        grid[i][j] += grid[i - 1][j - 1] + grid[i + 1][j];
#pragma endscop
}

static void sparse(int rows, const int *start, const int *column, const double *x, double *y) {
  int k = 0;
#pragma scop
  for (int i = 0; i < rows; i++)
    for (k = start[i]; k < start[i + 1]; k++)
      y[i] += x[column[k]] * k;
#pragma endscop
  printf("%d\n", k);
}

static void repeated(int n) {
  int i = 0;
  double sum = 0;
  while (n++ < 20) {
#pragma scop
    for (; i < n; i++)
      a[i] = sum += b[i];
#pragma endscop
  }
}

int main(void) {
  RANDOM(double, a);
  RANDOM(double, b);
  RANDOM(double, grid);
  for (int n = -1; n < 19; n += 3) {
    steps(n, 2);
    windows(n, 11);
    narrow_windows(n, 11);
    divisions(n + 1);
    conditions(n);
  }
  unsigned_counters(30, 12);
  /* Here `m - 1` wraps, which the affine loops do not. */
  unsigned_counters(5, 0);
  sparse(3, (int[]){0, 2, 2, 5}, (int[]){4, 1, 0, 9, 2}, a, b);
  sparse(3, (int[]){0, 2, 2, 5}, (int[]){4, 1, 0, 9, 2}, a, a);
  repeated(15);
  SHOW(a), SHOW(b), SHOW(grid);
}
