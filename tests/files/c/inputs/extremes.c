/* Data at the ends of their ranges, and work that C never does. */
#include <limits.h>
#include <stddef.h>
#include <stdio.h>

static void count(const size_t *wide, const long *ends, int n) {
  int counts[6] = {0};
#pragma scop
  for (size_t j = wide[0] - 1; j < (size_t)n; j++) counts[0]++;
  for (size_t j = wide[1]; j > wide[2]; j--) counts[1]++;
  for (size_t j = wide[0]; j <= wide[1] && j < 7; j += 2) counts[2]++;
  for (long j = 0; j <= ends[1] && j < n; j++) counts[3]++;
  for (long j = 5; j > ends[0] && j > 0; j--) counts[4]++;
  for (long j = ends[0]; j < ends[1] && j < LONG_MIN + 10; j += 3) counts[5]++;
#pragma endscop
  for (int at = 0; at < 6; at++) printf("%d\n", counts[at]);
}

static void clamp(int n, int *a) {
#pragma scop
  for (int i = 0; i < n; i++)
    if (a[i] < 0) a[i] = 0;
#pragma endscop
}

static int reversed_sum(int n) {
  int sum = 0;
#pragma scop
  if (n > 0 && n < 100) {
    int numbers[n];
    for (int i = 0; i < n; i++) numbers[i] = i;
    for (int i = 0; i < n; i++) sum += numbers[n - 1 - i];
  }
#pragma endscop
  return sum;
}

/* Its sums would need n * n cells, if each pair of counters had one. */
static double band(int n, int width) {
  static double left[200000][4], right[200004][4], product[200000][4];
  left[5][1] = 2, right[6][1] = 3;
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = i; j < i + width; j++) {
      double sum = 0;
      for (int k = 0; k < width; k++) sum += left[i][k] * right[j][k];
      product[i][j - i] = sum;
    }
#pragma endscop
  return product[5][1];
}

/* A parameter may have been made from a restricted pointer that outlives the call. */
static double *restrict shared;

static void follow(const double *from, int n) {
#pragma scop
  for (int i = 0; i < n; i++) shared[i + 1] = from[i] + 1;
#pragma endscop
}

static int hidden = 1;

static double after_attribute(void) {
  [[maybe_unused]] double hidden = 2.5;
  double sum = 0;
#pragma scop
  for (int i = 0; i < 4; i++) sum += hidden;
#pragma endscop
  return sum;
}

int main(void) {
  static double chain[65];
  follow(shared = chain, 64);
  printf("%g %g %g %d\n", band(200000, 4), shared[64], after_attribute(), hidden);
  static const int read_only[4] = {1, 2, 3, 4};
  count((size_t[]){0, -1, -4}, (long[]){LONG_MIN, LONG_MAX}, 5);
  clamp(4, (int *)read_only);
  printf("%d %d %d\n", reversed_sum(10), reversed_sum(100000000), reversed_sum(-100000000));
}
