/* Each kernel guards operations that would raise an exception or set errno. Prints the flags and errno after each. */
#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <string.h>
#include "check.h"

enum { N = 67 };
static double x[N], y[N], out[N], grid[N][N];
static float f[N], g[N];
static int on[N], whole[N];
static long big[N];
static unsigned long huge[N];

#define KERNEL __attribute__((noinline)) static void

KERNEL choices(int n, const double *x, double *out) {
#pragma scop
  for (int i = 0; i < n; i++)
    out[i] = (x[i] == 4 ? 1 / x[i] : 0) + (x[i] == 1 ? log(x[i]) : 0) + (x[i] != 4 ? 0 : sqrt(x[i]));
#pragma endscop
}

KERNEL library(int n) {
#pragma scop
  for (int i = 0; i < N; i++)
    out[i] = on[i] ? exp(x[i] - 4) + pow(x[i], 2) + acos(x[i] / 4) + fmod(8, x[i]) + fma(x[i], 2, y[i]) : floor(2.5);
  for (int i = 0; i < n; i++) out[i] += on[i] ? ldexp(x[i], 4) + hypot(x[i], 3) + lround(x[i]) : 0;
#pragma endscop
}

KERNEL comparisons(void) {
#pragma scop
  for (int i = 0; i < N; i++) whole[i] = (x[i] == x[i] && x[i] < 3) + 2 * (x[i] != x[i] || x[i] >= 4);
#pragma endscop
}

KERNEL conversions(void) {
#pragma scop
  for (int i = 0; i < N; i++) whole[i] = on[i] ? (int)x[i] : 0;
  for (int i = 0; i < N; i++) f[i] = on[i] ? (float)x[i] : 0;
  for (int i = 0; i < N; i++) out[i] = on[i] ? big[i] : 0.5;
  for (int i = 0; i < N; i++) huge[i] = on[i] ? 0x1p63 : 3.0;
#pragma endscop
}

KERNEL statements(int n, const double *x, double *out) {
  double sum = 0;
#pragma scop
  for (int i = 0; i < n; i++) {
    double t = 0;
    if (x[i] == x[i]) {
      if (x[i] > 2 && x[i] < 5) t = 2 / x[i] * x[i];
      else if (x[i] == 1) t = x[i] * x[i];
    }
    out[i] = t;
  }
  for (int i = 0; i < n; i++)
    if (x[i] == 4) sum += 1 / x[i];
#pragma endscop
  out[0] = sum;
}

/* Lanes under a mask, with operands that vary and operands that do not. */
KERNEL masked(int n, double zero, const int *on, const double *x, double *out) {
#pragma scop
  for (int i = 0; i < n; i++)
    if (on[i]) out[i] = 8 / x[i] * x[i];
  for (int i = 0; i < n; i++) out[i] += on[i] == 7 ? 1 / zero + log(zero) + x[i] : 0;
  for (int i = 0; i < n; i++)
    if (on[i] == 7) out[i] = 1.0 / 0.0 + log(-1.0);
#pragma endscop
}

KERNEL empty_loops(int n, int none, double zero) {
#pragma scop
  for (int i = 0; i < none; i++) out[i] = 1 / zero + log(zero - 1);
  for (int i = 0; i < n; i++)
    for (int j = 0; j < none; j++) grid[i][j] = 1 / x[i] + 2 / zero;
  for (int i = 0; i < none; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) grid[i][j] += 1 / x[k] * grid[k][j];
  for (int i = 0; i < n; i++)
    if (i > n + none) out[i] = sqrt(zero - 1);
#pragma endscop
}

/* The floats fill only half of a register. */
KERNEL mixed_widths(void) {
#pragma scop
  for (int i = 0; i < N; i++) out[i] = g[i] / g[i] + y[i] + sqrtf(g[i]);
#pragma endscop
}

KERNEL extremes(double missing) {
#pragma scop
  for (int i = 0; i < N; i++) out[i] = fmax(on[i] ? y[i] : missing, 1) + fmin(2, on[i] ? missing : y[i]);
#pragma endscop
}

KERNEL unguarded_root(int n, const float *f, float *out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = sqrtf(f[i]);
#pragma endscop
}

KERNEL unguarded_constant(void) {
#pragma scop
  out[0] = log(0.0);
#pragma endscop
}

KERNEL nearest(int n, const double *x, double *out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = nearbyint(x[i]) + 100 * rint(x[i]);
#pragma endscop
}

#define RUN(call)                                                                   \
  do {                                                                              \
    errno = 0;                                                                      \
    feclearexcept(FE_ALL_EXCEPT);                                                   \
    call;                                                                           \
    int error = errno, flags = fetestexcept(FE_ALL_EXCEPT);                         \
    printf("%s: errno %d, flags %x\n", #call, error, flags);                        \
    SHOW(out), SHOW(whole), SHOW(f), SHOW(huge);                                    \
  } while (0)

int main(void) {
  const double values[] = {4, 0, -1, 1, NAN, INFINITY, 4, DBL_MAX, DBL_MIN, -1e300, 0.1, __builtin_nans("")};
  for (int i = 0; i < N; i++) {
    x[i] = values[i % 11];
    on[i] = x[i] == 4;
    y[i] = g[i] = 4;
    big[i] = on[i] ? 4 : (1L << 62) + 1;
  }
  RUN(choices(N, x, out));
  RUN(comparisons());
  RUN(statements(N, x, out));
  memcpy(&x[9], &values[11], sizeof(double));
  RUN(library(N));
  RUN(conversions());
  RUN(masked(N, 0, on, x, out));
  RUN(empty_loops(N, 0, 0));
  RUN(mixed_widths());
  RUN(extremes(NAN));

  RUN(unguarded_constant());
  float roots[N];
  g[1] = NAN;
  RUN(unguarded_root(N, g, roots));
  for (int at = 0; at < N; at += 33) {
    g[at] = -1;
    RUN(unguarded_root(N, g, roots));
    g[at] = 4;
  }

  for (int i = 0; i < N; i++) y[i] = i * 0.25 - 8;
  fesetround(FE_UPWARD);
  nearest(N, y, out);
  fesetround(FE_TONEAREST);
  SHOW(out);
}
