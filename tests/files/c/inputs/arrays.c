#include "check.h"

static double x[1600], y[1600], z[1600];
static int limit;

static void product(int n, int m, double *c, const double *a, const double *b) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < n; k++)
        c[i * m + j] += a[n * i + k] * *(b + k * m + j);
#pragma endscop
}

static void skewed(int n, int stride, double *a) {
#pragma scop
  for (int j = 1; j < n; j++)
    for (int i = 1; i < n; i++)
      a[i * stride + j] += a[(i - 1) * stride + j] * 0.5 + a[i * stride + j - stride - 1];
#pragma endscop
}

static void box(size_t n, size_t m, double *restrict to, const double *restrict from) {
#pragma scop
  for (size_t k = 0; k < m; k++)
    for (size_t i = 0; i < n; i++)
      for (size_t j = 0; j < n; j++)
        to[(i * n + j) * m + k] -= from[i * n * m + j * m + m - 1 - k];
#pragma endscop
}

static void lengths(int n, int m, double a[n][m], double (*b)[m + 1], double (*whole)[8][8]) {
  m = 5;
#pragma scop
  for (int j = 0; j < m; j++)
    for (int i = 0; i < n; i++)
      a[i][j] = b[j][i] + (*whole)[i][j];
#pragma endscop
}

/* The declared length of a parameter promises nothing, and neither does its start. */
static void beyond(int n, double to[2], double from[2]) {
#pragma scop
  for (int t = 0; t < 3; t++)
    for (int i = 0; i < n; i++)
      to[i] = from[i - 2] + from[i + 1] * t;
#pragma endscop
}

static void across_rows(double a[][4], double *b) {
#pragma scop
  for (int i = 0; i < 6; i++)
    for (int j = 0; j < 4; j++)
      a[i][j] += b[i * 10 + j] + a[0][i * 4 + 3 - j];
#pragma endscop
}

static void shrinking(int *counts) {
#pragma scop
  for (int i = 0; i < limit; i++)
    counts[0] -= 1;
#pragma endscop
}

int main(void) {
  RANDOM(double, x);
  RANDOM(double, y);
  RANDOM(double, z);
  int other = 0;
  limit = 10;
  product(37, 35, x, y, y);
  skewed(9, 12, y);
  box(5, 7, z, x);
  lengths(6, 7, (void *)x, (void *)y, (void *)z);
  beyond(50, y + 53, y + 2);
  across_rows((void *)z, x);
  shrinking(&other);
  SHOW(x), SHOW(y), SHOW(z);

  /* Each of these breaks an assumption. */
  product(9, 8, x + 3, x, y);
  skewed(9, 4, y);
  beyond(50, z + 30, z + 2);
  beyond(50, z, z + 51);
  shrinking(&limit);
  SHOW(x), SHOW(y), SHOW(z), SHOW(limit), SHOW(other);
}
