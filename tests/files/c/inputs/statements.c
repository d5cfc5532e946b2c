/* Pointers that move, `while`, jumps, helpers and tables. */
#include <stddef.h>
#include <stdint.h>

#include "check.h"

static int in[2048], out[2048], grid[8][64];

#define KERNEL __attribute__((noinline)) static void

KERNEL rows(int h, int w, const int *a, int *b) {
#pragma scop
  for (int y = 0; y < h; y++) {
    const int *row = a + y * w, *above = y > 0 ? row - w : row;
    int *to = &b[y * w], *line = grid[y];
    for (int x = 0; x < w; x++) to[x] = row[x] - above[x] + line[x]++;
  }
#pragma endscop
}

KERNEL bumps(size_t n, const int *a, int *b) {
#pragma scop
  while (n--) {
    *b++ += a[0] + a[2];
    a += 3;
  }
#pragma endscop
  *b = *a + (int)n;
}

KERNEL up_to_end(int n, const int *a, int *b) {
  const int *end = a + 2 * n;
  int *p;
#pragma scop
  p = b + n;
  while (a < end) {
    int first = *a++;
    *--p = first - *a++;
  }
  for (int *q = b, *last = b + n; q != last; ++q) *q ^= q - b;
#pragma endscop
}

KERNEL counted(int n, int step, int *b) {
  int i = 0;
#pragma scop
  while (i + 4 <= n) {
    b[i] += b[i + 3];
    i += 4;
  }
  while (i < n) b[i++] = -1;
  for (int j = 0; j < n; j++) b[j++] *= 3;
  for (int left = n; left; left--) b[100 + left] = left;
  while (n > 0) {
    b[200 + n] = i;
    n -= step;
  }
#pragma endscop
  b[300] = n;
}

KERNEL jumps(int n, const int *a, int *b) {
#pragma scop
  for (int i = 0; i < n; i++) {
    if (a[i] > 70) continue;
    if (a[i] > 0) goto positive;
    b[i] = -b[i];
    if (b[i] <= a[i]) goto done;
    b[i] += 7;
    goto done;
  positive:
    if (a[i] & 1) {
      if (a[i] & 2) continue;
      b[i] = 1;
    }
  done:
    b[i + n] += b[i];
  }
  for (int i = 0; i < n; i++) {
    switch (a[i] & 7) {
    case 0:
      continue;
    case 1:
      b[i] += 1;
    case 2:
    case 3:
      b[i] *= 2;
      break;
    default:
      switch (b[i] % 3) {
      case -1:
        b[i] = 9;
        break;
      }
      b[i]--;
      break;
    case 6:
      b[i] = i;
    }
    b[i] ^= 64;
  }
#pragma endscop
}

KERNEL stored_or_not(int n, int *restrict a, int *restrict b) {
#pragma scop
  for (int i = 0; i < n; i++) {
    if (a[i] > 0) {
      b[i] = -b[i];
      if (b[i] > 50) b[i] = 50;
    } else if (a[i] < -50) {
      a[i] = i;
    }
    a[i + n] = a[i] * b[i];
  }
#pragma endscop
}

static int bias = 3;
static inline int least(int a, int b) { return a < b ? a : b; }
static inline uint8_t clamp(int x) {
  if (x < 0) return 0;
  if (x > 255) x = 255;
  return x;
}
static int pixel(const int *image, int w, int y, int x) { return image[y * w + least(x, w - 1)] + bias; }
static unsigned mix(unsigned h) {
  h ^= h >> 16;
  h *= 0x45d9f3b;
  return h ^ h >> 13;
}

KERNEL helpers(int n, const int *a, int *b) {
#pragma scop
  for (int i = 0; i < least(n, 30); i++) {
    b[i] = clamp(a[i] * 4) + least(least(a[i], 5), pixel(a + 1, n, 2, i + 1));
    b[i + 40] = __builtin_popcount(mix(a[i])) + __builtin_clzl(i + 1) + __builtin_ctz(a[i] | 256);
    b[i + 80] = __builtin_expect(a[i] > 0, 1) ? __builtin_bswap32(a[i]) : __builtin_bswap16(a[i]);
  }
#pragma endscop
}

static const signed char weights[3][3] = {{1, 2, 1}, {0}, {-1, -2, -1}};

KERNEL tables(int w, const int *a, int *b) {
  const int taps[] = {1, 4, 6, 4, 1};
  int k = -1;
#pragma scop
  for (int x = 1; x < w; x++) {
    const int signs[2] = {1, -1};
    int sum = signs[x & 1];
    for (int p = -1; p <= 1; p++)
      for (int q = 0; q < 3; q++) sum += weights[p + 1][q] * a[(p + 1) * w + x + q];
    for (k = 4; k >= 0; k -= 2) sum += taps[k] * a[x + k] * signs[k / 4];
    b[x] = sum;
  }
#pragma endscop
  b[0] = k;
}

KERNEL two_nests(int n, const int *a, int *b, const int *c, int *d) {
  int i, j = -5;
#pragma scop
  for (i = 0; i < 4; i++)
    for (j = 0; j < n; j++) b[j] += a[j] * i;
  for (i = 0; i < n; i++)
    for (j = 0; j < 2; j++) d[i] += c[i + j];
#pragma endscop
  b[99] = i + 100 * j;
}

/* The second nest needs the length of a row, which only the first names. */
KERNEL two_shapes(int n, int w, const int *a, int *b) {
#pragma scop
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < 3; k++) b[i * w + j] += a[k];
  for (int j = 0; j < n; j++) b[j] -= a[j];
#pragma endscop
}

typedef struct pair {
  int first, second;
} pair;
struct triple {
  int a;
  int b, c;
};

KERNEL structs(int n, const struct triple *from, pair *to) {
#pragma scop
  for (int i = 0; i < n; i++, from++) {
    struct pair *own = &to[i];
    own->second += from->c - from[1].a;
    to[i].first = (*from).b + sizeof *from;
  }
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
  for (int n = 0; n < 60; n += 19) {
    RUN(rows(8, n, in, out));
    RUN(bumps(n, in, out));
    RUN(up_to_end(n, in, out));
    RUN(counted(n, 1 + n % 3, out));
    RUN(jumps(n, in, out));
    RUN(stored_or_not(n, in, out));
    SHOW(in);
    RUN(structs(n, (void *)in, (void *)out));
    RUN(two_shapes(n, 64, in, out));
    RUN(helpers(n, in, out));
    RUN(tables(n, in, out));
    RUN(two_nests(n, in, out, in, out + 200));
  }
  SHOW(grid);
  /* Each of these takes one fallback. */
  RUN(bumps(30, out, out + 1));
  RUN(jumps(30, out, out + 1));
  RUN(two_nests(30, in, out, out + 200, out + 201));
}
