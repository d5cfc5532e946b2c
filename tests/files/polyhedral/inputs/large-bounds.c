// Small nests whose bounds are large constants. An integer program with those constants in it needs very many cuts.
#include <stdio.h>

#define EACH(i, n) for (int i = 0; i < (n); i++)

static unsigned A[1100][1100], B[1100][1100], x[100000], y[100000], z[100000], s;

static void nests(void) {
#pragma scop
  EACH(i, 480) EACH(j, 500) {
    B[i][j] = A[i][j];
    A[i][2 * j + 1] = B[j][i] + B[i + 1][j];
    B[i][j] += y[i] + A[2 * i][j];
  }
  EACH(i, 100000) {
    x[i] *= y[i];
    s = x[i] - z[i];
    x[i] += z[i];
  }
  EACH(i, 256) EACH(j, 1080) EACH(k, 48) {
    x[j] += A[i][j];
    x[i + 2] += A[i][k];
  }
  EACH(i, 30000) {
    y[i] = x[i] * z[i];
    s += y[i];
    z[i] = x[i + 5000] + z[29999 - i];
    s += z[i];
  }
  EACH(i, 90) EACH(j, 1000) {
    y[1000 * i + j] += x[j + 1000];
    x[j] = y[1000 * i + j + 500] + A[j][i];
  }
#pragma endscop
}

int main(void) {
  EACH(i, 1100) EACH(j, 1100) A[i][j] = i * 31 + j, B[i][j] = i ^ j;
  EACH(i, 100000) x[i] = i, y[i] = i % 13, z[i] = i * 7;
  nests();
  unsigned long sum = s;
  EACH(i, 1100) EACH(j, 1100) sum = sum * 31 + A[i][j] + 3 * B[i][j];
  EACH(i, 100000) sum = sum * 31 + x[i] + 3 * y[i] + 5 * z[i];
  printf("%lu\n", sum);
}
