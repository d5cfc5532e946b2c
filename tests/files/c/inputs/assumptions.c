/* Calls for which the affine loops would be wrong, so that the fallback has to run. */
#include <stddef.h>

#include "check.h"

static int numbers[300], copies[300], limit, counter, total;
static long long wide[8][8];
static double cube[4][5][6];

static void half(int n, int k, const int *a, int *b) {
#pragma scop
  for (int i = 0; i < n; i++) b[i] = a[20 + (i + k) / 2] + a[20 + (i + k) % 3];
#pragma endscop
}

static void previous(int n, int *a, const int *b) {
#pragma scop
  for (int i = 0; i < n; i++) a[i] = b[i - 2] + 1;
#pragma endscop
}

static void narrow_rows(int n, int m, int *a) {
#pragma scop
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < m; j++) a[i * n + j] += a[(i - 1) * n + j] + j;
#pragma endscop
}

static void past_the_row(int n, int rows, int columns, double a[][rows][columns]) {
#pragma scop
  for (int i = 0; i < 2; i++)
    for (int k = 0; k < n; k++) a[i][1][k] += a[i + 1][0][k];
#pragma endscop
}

static void long_long_rows(int n, long long (*a)[8]) {
#pragma scop
  for (int i = 0; i < n; i++) a[1][i] += a[0][i];
#pragma endscop
}

static void wrapping_counter(unsigned char from, unsigned char to, int *a) {
#pragma scop
  for (unsigned char i = from; i != to; i++) a[i] += 1;
#pragma endscop
}

static void wrapping_bound(size_t n, int *a) {
#pragma scop
  for (size_t i = 0; i + 1 < n && i < 9; i++) a[i] += 2;
#pragma endscop
}

static void changes_its_bound(int *a) {
#pragma scop
  for (int i = 0; i < limit; i++) a[0] -= 1;
#pragma endscop
}

static void changes_its_counter(int *a) {
#pragma scop
  for (counter = 0; counter < 10; counter++) {
    copies[counter] += 5;
    a[0] += 2;
  }
#pragma endscop
}

static void reads_its_sum(int n, const int *a) {
#pragma scop
  for (int i = 0; i < n; i++)
    if (a[0] < 40) total += a[0];
#pragma endscop
}

int main(void) {
  FILL(int, numbers, next() % 100);
  FILL(long long, wide, next());
  RANDOM(double, cube);
  half(30, -11, numbers, copies), SHOW(copies);
  previous(50, numbers + 2, numbers + 3), SHOW(numbers);
  narrow_rows(3, 7, numbers + 10), SHOW(numbers);
  narrow_rows(-5, 2, numbers + 50), SHOW(numbers);
  past_the_row(20, 5, 6, cube), SHOW(cube);
  long_long_rows(30, wide), SHOW(wide);
  wrapping_counter(250, 3, numbers), SHOW(numbers);
  wrapping_bound(-1, numbers), SHOW(numbers);
  limit = 10, changes_its_bound(&limit), SHOW(limit);
  changes_its_counter(&counter), SHOW(counter), SHOW(copies);
  total = 3, reads_its_sum(8, &total), SHOW(total);
}
