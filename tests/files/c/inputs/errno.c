/* Linked with --wrap=malloc and --wrap=free, for an allocator that sets errno and fails on request. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define N 400
double a[N][N], b[N][N], c[N][N];
volatile int is_exhausted;

void *__real_malloc(size_t);
void __real_free(void *);
void *__wrap_malloc(size_t bytes) { errno = ENOMEM; return is_exhausted ? 0 : __real_malloc(bytes); }
void __wrap_free(void *memory) { __real_free(memory); errno = EINVAL; }

static int product(void) {
  errno = 0;
#pragma scop
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k < N; k++) c[i][j] += a[i][k] * b[k][j];
#pragma endscop
  return errno;
}

static int expanded(int n) {
  errno = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i][k] * b[k][j];
      c[i][j] = sum;
    }
#pragma endscop
  return errno;
}

static int roots(int before) {
  errno = before;
#pragma scop
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) c[i][j] = sqrt(b[i][j]);
#pragma endscop
  return errno;
}

static int powers(int before) {
  errno = before;
#pragma scop
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) c[i][j] = exp(b[i][j]);
#pragma endscop
  return errno;
}

int main(void) {
  int codes = 0, lost = 0;
  for (is_exhausted = 0; is_exhausted < 2; is_exhausted++) codes |= product() | expanded(N);
  is_exhausted = 0;
  for (int row = 0; row < N; row += 57) {
    b[row][5] = -1;
    lost += roots(EINTR) != EDOM;
    b[row][5] = 1e9;
    lost += powers(0) != ERANGE;
    b[row][5] = 0;
    lost += roots(EINTR) != EINTR || powers(0) != 0;
  }
  printf("%d from the heap, %d lost\n", codes, lost);
}
