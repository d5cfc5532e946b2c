/* C89 that passes under many warning flags. */
#include <stdio.h>

#define SCALE 3U

static int found;
static unsigned grid[8][8];

static float kernel(int n, float *a, const float *b, const unsigned char *bytes) {
  typedef float number;
  int i, j;
  float sum = 0;
#pragma scop
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++) {
      number scaled = b[(i + j) / 2] * 0.5f;
      a[j * n + i] = scaled > 1 ? scaled : -scaled;
      grid[j][i] += bytes[i] * SCALE;
      sum += scaled;
      if (bytes[j] == 2) found = 1;
    }
#pragma endscop
  return sum;
}

static long declares(int n) {
#pragma scop
  const long twice = 2L * n;
  int i;
  long sum = 0;
  for (i = 0; i < n; i++) sum += twice;
#pragma endscop
  return sum + twice;
}

int main(void) {
  static float a[16];
  static const float b[4] = {1, 2, 3, 4};
  static const unsigned char bytes[4] = {1, 2, 3, 4};
  float sum = kernel(4, a, b, bytes);
  printf("%d %u %d %ld, line %d\n", (int)sum, grid[1][2], found, declares(3), __LINE__);
  return 0;
}
