/* Directives that change what a region means, and some that do not. */
#include <omp.h>
#include <stdio.h>

int a[8], b[2][8], own;
#pragma omp threadprivate(own)

void private_scalar(void) {
  int t = 100;
#pragma scop
#pragma omp parallel for private(t)
  for (int i = 0; i < 8; i++) { t = i * i; a[i] = t; }
#pragma endscop
  printf("%d\n", t);
}

void private_counter(void) {
  int i = -1;
#pragma scop
  _Pragma("omp parallel for") for (i = 0; i < 8; i++) a[i] += i;
#pragma endscop
  printf("%d\n", i);
}

void reduction(void) {
  int s = 5;
#pragma scop
#pragma omp parallel for reduction(max : s) num_threads(1)
  for (int i = 0; i < 8; i++) s = i - 9;
#pragma endscop
  printf("%d\n", s);
}

void single(void) {
#pragma omp parallel num_threads(2)
  {
    int me = omp_get_thread_num();
#pragma omp single
#pragma scop
    for (int i = 0; i < 8; i++) a[i] = 1;
    for (int i = 0; i < 8; i++) b[me][i] = a[i];
#pragma endscop
  }
  printf("%d\n", b[0][0] + b[1][0]);
}

void collapsed(void) {
#pragma omp parallel for collapse(2)
  for (int i = 0; i < 2; i++) {
#pragma scop
    for (int j = 0; j < 8; j++) b[i][j] = i + j;
#pragma endscop
  }
}

void thread_private(void) {
#pragma scop
  for (int i = 0; i < 8; i++) own += a[i];
#pragma endscop
}

void only_advice(int n) {
  int i, j, t;
#pragma scop
#pragma omp parallel for private(j, t) schedule(static, 2) if (n >= 2)
  for (i = 0; i < n; i++)
    for (j = 0; j < 8; j++) { t = i * j; b[i][j] += t; }
#pragma omp simd
  for (j = 0; j < 8; j++) a[j] += b[1][j];
#pragma endscop
#pragma omp parallel for
  for (int row = 0; row < 2; row++) {
#pragma scop
    for (int k = 0; k < 8; k++) b[row][k] += a[k];
#pragma endscop
  }
}

int main(void) {
  private_scalar(), private_counter(), reduction(), single(), collapsed(), thread_private(), only_advice(2);
  printf("%d %d %d\n", own, a[7], b[1][7]);
}
