/* Products of several sizes on a 64 KiB thread, with and without a heap. Link with -Wl,--wrap=malloc. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define N 70
static double a[N][N], b[N][N], c[N][N], d[N][N], e[N][N];
static int is_starved, refusals;

void *__real_malloc(size_t);
void *__wrap_malloc(size_t size) {
  if (!is_starved) return __real_malloc(size);
  __atomic_fetch_add(&refusals, 1, __ATOMIC_RELAXED);
  return 0;
}

static void products(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += 2 * a[i][k] * b[k][j];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) d[i][j] += c[i][k] * b[j][k];
#pragma endscop
}

static void fixed_product(void) {
#pragma scop
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k < N; k++) e[i][j] += d[i][k] * b[k][j];
#pragma endscop
}

static void *work(void *unused) {
  for (is_starved = 0; is_starved < 2; is_starved++) {
    for (int n = 0; n <= N; n += n < 14 ? 1 : 28) products(n);
    fixed_product();
  }
  is_starved = 0;
  return unused;
}

int main(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) a[i][j] = (i * 7 + j) % 11 / 7.0, b[i][j] = (i + j * 5) % 13 / 9.0;
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 10);
  pthread_create(&thread, &attributes, work, 0);
  pthread_join(thread, 0);
  double sum = 0;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) sum += e[i][j] * (i + 2 * j + 1);
  printf("%a\n", sum);
  fprintf(stderr, "%s\n", refusals ? "did without the heap" : "asked for nothing");
}
