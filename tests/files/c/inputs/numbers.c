#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "check.h"

enum { N = 24, HALF = N / 2, BELOW = -3 };
typedef enum { RED, GREEN } colour;
typedef float real;

static signed char s8[N];
static uint8_t u8[N];
static short s16[N];
static unsigned short u16[N];
static int s32[N];
static unsigned u32[N];
static long long s64[N];
static uint64_t u64[N];
static real f[N];
static double d[N];
static bool flags[N];

static void promotions(unsigned char scale, colour which) {
#pragma scop
  for (int i = 0; i < N; i++) {
    s32[i] = (u8[i] * scale - s8[i]) / BELOW + (u16[i] >> 3) % 7 + '\xff';
    u32[i] += s16[i] < u32[i] ? u32[i] / 10u : ~u8[i];
    s64[i] = s64[i] / (s32[i] | 1) + u32[i] + (which - 1 > 0) + sizeof(short);
    u64[i] = (u64[i] >> (u8[i] & 31) ^ s32[i]) * 0x9e3779b97f4a7c15 % 1000003 - (s8[i] < 1u);
    u8[i] += s8[i]++ * 3;
    s16[i] = u16[i] = -u8[i];
    --s8[i];
    flags[i] = s32[i] & 256 || !flags[i];
  }
#pragma endscop
}

static void floats(float scale) {
#pragma scop
  for (int i = 0; i < N; i++) {
    f[i] = f[i] * 0.1 + scale / 3 - 0x1.8p-2f * u32[i] + u64[i];
    d[i] = (real)d[i] / 3 + 0.1f + i / 2 + (double)i / HALF + DBL_EPSILON;
    s32[i] *= 0.37;
    u8[i] = fabs(d[i]);
    u64[i] = 1.5e19 - fabs(d[i]) * 1e15;
    flags[i] = d[i] - (long)d[i];
    d[i] = sqrt(fabsf(f[i])) + powf(1.01f, i) * exp(-i) + fmax(d[i], 1) + fmod(d[i], 3) + abs(s8[i]);
    f[i] = isnan(f[i]) ? -INFINITY : hypotf(f[i], 2) + floor(d[i]) + lround(d[i]);
  }
#pragma endscop
}

static void choices(int n, const double *absent, int *counts) {
  double greatest = -1e9;
  int where = -1, found = 0;
#pragma scop
  for (int i = 0; i < n; i++) {
    if (d[i] > greatest) {
      greatest = d[i];
      where = i;
    } else if (s8[i] < 0)
      s8[i] = 0;
    if (s16[i] & 1)
      f[i] = 1;
    else
      f[i] = d[i];
    s32[i] = s8[i] && 100 / s8[i] > 2 ? 100 % s8[i] : -1;
    d[i] += u8[i] > 255 ? absent[i] : 1;
    if (i > 2 && u8[i] % 3 == 0)
      counts[found++] = i;
  }
#pragma endscop
  printf("%a %d %d\n", greatest, where, found);
}

static double declarations(int n) {
  register double last = 0;
#pragma scop
  const double weights[4] = {0.25, 0.5, 2};
  double sum = 0, scratch[n];
  for (int i = 0; i < n; i++) {
    int mirror = n - 1 - i;
    real d = f[mirror];
    scratch[i] = last = d * weights[i % 4];
    sum += scratch[i / 2];
  }
#pragma endscop
  return sum + last;
}

int main(void) {
  FILL(signed char, s8, next());
  FILL(uint8_t, u8, next());
  FILL(short, s16, next());
  FILL(unsigned short, u16, next());
  FILL(unsigned, u32, next());
  FILL(long long, s64, next());
  FILL(uint64_t, u64, next());
  RANDOM(real, f);
  RANDOM(double, d);
  int counts[N] = {0};
  for (int round = 0; round < 3; round++) {
    round == 0 ? promotions(200, RED) : round == 1 ? floats(1.7f) : choices(N, NULL, counts);
    SHOW(s8), SHOW(u8), SHOW(s16), SHOW(u16), SHOW(s32), SHOW(u32), SHOW(s64), SHOW(u64), SHOW(f), SHOW(d);
    SHOW(flags), SHOW(counts);
  }
  printf("%a\n", declarations(N));
}
