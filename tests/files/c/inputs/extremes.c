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
  for (long j = ends[0]; j < ends[1] && j < ends[0] + 10; j += 3) counts[5]++;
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

int main(void) {
  static const int read_only[4] = {1, 2, 3, 4};
  count((size_t[]){0, -1, -4}, (long[]){LONG_MIN, LONG_MAX}, 5);
  clamp(4, (int *)read_only);
  printf("%d %d %d\n", reversed_sum(10), reversed_sum(100000000), reversed_sum(-100000000));
}
