/* Subscripts that are polynomials, and variables that stand for parts of them. */
#include <stddef.h>

#include "check.h"

static int in[4096], out[4096], order[64], starts[9];
static int table[16][32];

#define KERNEL __attribute__((noinline)) static void

KERNEL halve(int h, int w, const int *a, int *b) {
#pragma scop
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      b[y * w + x] = a[4 * y * w + 2 * x] + a[4 * y * w + 2 * w + 2 * x + 1];
#pragma endscop
}

KERNEL twice(int h, int w, const int *a, int *b) {
#pragma scop
  for (int y = 0; y < h; y++)
    for (int p = 0; p < 2; p++)
      for (int x = 0; x < w; x++)
        for (int q = 0; q < 2; q++) b[(2 * y + p) * 2 * w + 2 * x + q] = a[y * w + x];
#pragma endscop
}

KERNEL planes(unsigned h, unsigned w, const int *a, int *b) {
#pragma scop
  for (unsigned y = 0; y < h; y++)
    for (unsigned x = 0; x < w; x++)
      for (unsigned c = 0; c < 3; c++) b[c * h * w + y * w + x] = a[(y * w + x) * 3 + c];
#pragma endscop
}

KERNEL padded(size_t h, size_t w, const int *a, int *b) {
#pragma scop
  for (size_t y = 0; y < h; y++) {
    size_t row = (y + 1) * (w + 2);
    for (size_t x = 0; x < w; x++)
      for (int dx = -1; dx <= 1; dx++) b[(h - 1 - y) * w + x] += a[row + x + 1 + dx] - a[row - w - 2 + x];
  }
#pragma endscop
}

/* The windows overlap. */
KERNEL decimate(int n, int hop, int taps, const int *a, int *b) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int k = 0; k < taps; k++) b[i] += a[i * hop + k] * k;
#pragma endscop
}

KERNEL diagonal(int n, int *a) {
#pragma scop
  for (int i = 0; i < n; i++) a[i * n + i] = i;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i * n + n - 1 - j] += a[j * n + i];
  for (int i = 0; i < n * n / 2; i++) a[i] -= a[n * n - 1 - i];
#pragma endscop
}

KERNEL upper_half(int n, int *a) {
  int k = n / 2;
#pragma scop
  for (int i = 0; i < n / 2; i++) a[i + k] = a[i] + a[i >> 1] + a[i & 3] + a[i % 5];
#pragma endscop
}

KERNEL rows_by_data(int n, int d, const int *which, const int *a, int *b) {
#pragma scop
  for (int r = 0; r < n; r++) {
    int row = which[r];
    for (int j = 0; j < d; j++) b[r * d + j] = a[row * d + j] + a[(which[r + 1] * d + j) * 2];
    for (int j = 0; j < row; j++) table[r][j] += j;
  }
#pragma endscop
}

KERNEL segments(int n, int m, int (*restrict b)[m]) {
#pragma scop
  for (int r = 0; r < n; r++) {
    int k = 0;
    for (long p = starts[r]; p < starts[r + 1]; p++) b[r][k++] = in[p];
  }
#pragma endscop
}

KERNEL strided(int n, int from, int to, const int *a, int *b) {
#pragma scop
  for (int i = 0; i < n; i++) b[i * to] += a[i * from];
#pragma endscop
}

KERNEL stepped(int first, int n, int step, int *a) {
  int i;
#pragma scop
  for (i = first; i < n; i += step) a[i] = a[i + step] + i;
  for (int b = 0; b < n; b += step)
    for (int j = b; j < (b + step < n ? b + step : n); j++) a[j] += b;
  for (int j = n; j > 0; j -= step) a[j] ^= j;
#pragma endscop
  a[0] = i;
}

KERNEL inductions(int n, int m, int k, const int *a, int *b) {
  int i, j = -1, count = 0;
  unsigned wraps = -20;
#pragma scop
  for (i = 0; i + 2 <= n; i += 2) {
    b[++j] = a[i];
    b[++j] += a[k--] + (wraps += 7) / 3;
  }
  for (; i < n; i++) b[++j] = 1;
  for (int y = 0; y < n; y++, count += m) {
    for (int x = 1; x < m; x++)
      if (a[x] > 0) {
        j++;
        b[j] = count;
      } else {
        j++;
        b[j] = -a[y];
      }
    j++;
  }
#pragma endscop
  b[4000] = i, b[4001] = j, b[4002] = k, b[4003] = count, b[4004] = wraps;
}

KERNEL packed(int n, const int *a, int *b) {
  int k = 0, odd = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) b[k++] = a[i * n + j];
  for (int i = 0; i < n; i++) {
    if (a[i] & 1) b[k + odd++] = i;
    int next = k + 1;
    k = next + 1;
  }
#pragma endscop
  b[4000] = k, b[4001] = odd;
}

KERNEL chain(int n, const int *a, int *b, int *c) {
#pragma scop
  for (int i = 0; i < n; i++) {
    if (a[i] < -50) b[i] += 1;
    else if (a[i] < 50) b[i] *= 2;
    else b[i] = -b[i];
    if (a[i] & 1) {
      b[i + n] = 1;
      c[i] = a[i];
    } else {
      c[i] = 2;
      b[i + n] = i;
    }
  }
#pragma endscop
}

KERNEL borders(int h, int w, const int *restrict a, int *restrict b) {
  int k = 1000;
#pragma scop
  for (int y = 0; y < h; y++) {
    for (int x = 0; x < w; x++) {
      int sum = a[y * w + (x > 0 ? x - 1 : 0)];
      for (int dx = -2; dx <= 3; dx++) {
        int at = x + dx;
        if (at < 0) at = 0;
        else if (at >= w) at = w - 1;
        sum += a[y * w + at] * dx;
      }
      b[k++] = sum;
    }
    for (int x = w + 1; x >= 0; x -= 2) b[y * (w + 2) + x] = y > 0 && x > 0 && x <= w ? a[(y - 1) * w + x - 1] : k;
  }
#pragma endscop
}

KERNEL add_rows(int n, int d, const int *a, int *b) {
#pragma scop
  for (int r = 0; r < n; r++) {
    int row = order[r];
    for (int j = 0; j < d; j++) b[r * d + j] += a[row * d + j] - a[row * d + d - j];
  }
#pragma endscop
}

KERNEL in_place(int n, const int *a, const int *b, int *c) {
#pragma scop
  for (int i = 1; i < n; i++) c[i] = a[i] * 3 + b[i - 1];
#pragma endscop
}

#define RUN(call)                 \
  do {                            \
    FILL(int, in, next() % 100);  \
    FILL(int, out, next() % 100); \
    call;                         \
    show(#call, out, sizeof out); \
  } while (0)

int main(void) {
  for (int i = 0; i < 64; i++) order[i] = i * 7 % 23;
  for (int i = 0; i < 9; i++) starts[i] = i * i;
  for (int n = 0; n < 40; n += 13) {
    RUN(halve(5, n, in, out));
    RUN(twice(5, n, in, out));
    RUN(planes(5, n, in, out));
    RUN(padded(5, n, in, out));
    RUN(decimate(n, 2, 19, in, out));
    RUN(diagonal(n, out));
    RUN(upper_half(n, out));
    RUN(rows_by_data(9, n, order, in, out));
    RUN(segments(8, n + 16, (void *)out));
    RUN(strided(n, 1, 1, in, out));
    RUN(strided(n, 3, 2, in, out));
    RUN(strided(n, 1, 0, in, out));
    RUN(stepped(1, n, 1, out));
    RUN(stepped(2, n, 5, out));
    RUN(inductions(n, 21, 99, in, out));
    RUN(add_rows(9, n, in, out));
    RUN(add_rows(9, n, out, out + 1));
    RUN(borders(5, n, in, out));
    RUN(borders(5, n / 9, in, out));
    RUN(packed(n, in, out));
    RUN(chain(n, in, out, out + 200));
  }
  SHOW(table);
  /* Each of these takes the fallback. */
  for (int gap = -70; gap < 70; gap++) RUN(in_place(300, out + 100, in, out + 100 + gap));
  RUN(in_place(300, in, out, out));
  RUN(halve(5, 9, out, out + 3));
  RUN(strided(30, -2, 1, in + 100, out));
  RUN(strided(30, 2, 3, out, out + 1));
  RUN(stepped(0, -1, 0, out));
  RUN(inductions(5, 0, 99, in, out));
}
