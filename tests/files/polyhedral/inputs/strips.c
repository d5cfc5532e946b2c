// Temporaries that are expanded, at sizes that need several strips. With an argument, the heap is used up first.
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#define EACH(i, n) for (int i = 0; i < (n); i++)

static unsigned long sum;

static void mix(const double *values, long count) {
  for (long at = 0; at < count; at++) sum = sum * 1000003 + (unsigned long)(long)(values[at] * 64);
}

static double *filled(long count) {
  double *values = malloc(count * sizeof *values);
  for (long at = 0; at < count; at++) values[at] = at * 37 % 101 / 8.0;
  return values;
}

// Strips along both loops. The scalar's last value is used afterwards.
static double product(int n, int m, int depth, double a[n][depth], double b[depth][m], double c[n][m]) {
  double s = -1;
#pragma scop
  for (int i = 1; i < n; i++)
    for (int j = i / 2; j < m; j++) {
      s = 0;
      EACH(k, depth) s += a[i][k] * b[k][j];
      c[i][j] = c[i][j] / 2 + s;
    }
#pragma endscop
  return s;
}

// A temporary row, so strips along the outer loop alone.
static void nearest(int n, int m, int depth, double x[n][depth], double y[depth][m], double d[m], double best[n]) {
#pragma scop
  EACH(i, n) {
    EACH(j, m) {
      d[j] = 0;
      EACH(k, depth) d[j] += (x[i][k] - y[k][j]) * (x[i][k] - y[k][j]);
    }
    EACH(j, m) best[i] = d[j] < best[i] ? d[j] : best[i];
  }
#pragma endscop
}

// The outermost loop subscripts nothing, so the nest within it is expanded.
static void repeated(int n, int m, int depth, double a[n][depth], double b[depth][m], double c[n][m]) {
#pragma scop
  EACH(round, 2) EACH(i, n) EACH(j, m) {
    double s = c[i][j];
    EACH(k, depth) s += a[i][k] * b[k][j];
    c[i][j] = s / 4;
  }
#pragma endscop
}

static void run(int n, int m, int depth, double *a, double *b, double *c) {
  double last = product(n, m, depth, (void *)a, (void *)b, (void *)c);
  mix(&last, 1);
  repeated(n, m, depth, (void *)a, (void *)b, (void *)c);
  nearest(n, m, depth, (void *)a, (void *)b, c, c + m);
  mix(c, (long)n * m + m + n);
}

static long peak_kib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

int main(int argc, char **argv) {
  double *a = filled(3 * 2500), *b = filled(3 * 600000), *c = filled(2501 * 1201);
  long before = peak_kib();
  if (argc > 1) {
    setrlimit(RLIMIT_DATA, &(struct rlimit){1, 1});
    for (void *volatile block = a; block;) block = malloc(4096);
  }
  run(2500, 1200, 3, a, b, c);
  run(5, 7, 2, a, b, c);
  run(1, 1, 1, a, b, c);
  // Not even one row fits.
  run(2, 600000, 3, a, b, c);
  printf("%lu, %s\n", sum, peak_kib() - before < 10 << 10 ? "little memory" : "much memory");
}
