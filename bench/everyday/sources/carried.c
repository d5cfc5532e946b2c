/* Loops that carry values from one iteration to the next. */
#include "timing.h"

KERNEL count_lines(int n, const uint8_t *restrict text, int32_t *restrict out) {
  int count = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    if (text[i] == '\n') count++;
#pragma endscop
  *out = count;
}

KERNEL sum_in_range(int n, int low, int high, const int32_t *restrict in, int32_t *restrict out) {
  int sum = 0, count = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    if (in[i] >= low && in[i] < high) {
      sum += in[i];
      count++;
    }
#pragma endscop
  out[0] = sum, out[1] = count;
}

KERNEL sample_range(int n, const int16_t *restrict in, int32_t *restrict out) {
  int low = in[0], high = in[0];
#pragma scop
  for (int i = 1; i < n; i++) {
    if (in[i] < low) low = in[i];
    if (in[i] > high) high = in[i];
  }
#pragma endscop
  *out = high - low;
}

KERNEL peak(int n, const float *restrict in, float *restrict out) {
  float greatest = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    if (fabsf(in[i]) > greatest) greatest = fabsf(in[i]);
#pragma endscop
  *out = greatest;
}

KERNEL nearest(int n, float x, float y, const float *restrict xs, const float *restrict ys, int32_t *restrict out) {
  float least = 1e30f;
  int at = -1;
#pragma scop
  for (int i = 0; i < n; i++) {
    float distance = (xs[i] - x) * (xs[i] - x) + (ys[i] - y) * (ys[i] - y);
    if (distance < least) {
      least = distance;
      at = i;
    }
  }
#pragma endscop
  *out = at;
}

KERNEL last_match(int n, uint8_t wanted, const uint8_t *restrict in, int32_t *restrict out) {
  int at = n;
#pragma scop
  for (int i = 0; i < n; i++) at = in[i] == wanted ? i : at;
#pragma endscop
  *out = at;
}

KERNEL is_sorted(int n, const int32_t *restrict in, int32_t *restrict out) {
  int is_in_order = 1;
#pragma scop
  for (int i = 1; i < n; i++)
    if (in[i - 1] > in[i]) is_in_order = 0;
#pragma endscop
  *out = is_in_order + 1;
}

KERNEL delta_encode(int n, const int16_t *restrict in, int16_t *restrict out) {
  int16_t previous = 0;
#pragma scop
  for (int i = 0; i < n; i++) {
    out[i] = in[i] - previous;
    previous = in[i];
  }
#pragma endscop
}

KERNEL running_total(int n, const int32_t *restrict in, int32_t *restrict out) {
  int total = 0;
#pragma scop
  for (int i = 0; i < n; i++) {
    total += in[i];
    out[i] = total;
  }
#pragma endscop
}

KERNEL zero_crossings(int n, const float *restrict in, int32_t *restrict out) {
  int count = 0;
  float previous = 0;
#pragma scop
  for (int i = 0; i < n; i++) {
    count += (in[i] < 0) != (previous < 0);
    previous = in[i];
  }
#pragma endscop
  *out = count;
}

KERNEL fade_in(int n, float step, const float *restrict in, float *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = in[i] * (i * step);
#pragma endscop
}

KERNEL weighted_checksum(int n, const uint8_t *restrict in, int32_t *restrict out) {
  uint32_t sum = 0;
#pragma scop
  for (int i = 0; i < n; i++) sum += in[i] * (uint32_t)(n - i);
#pragma endscop
  *out = sum;
}

KERNEL wide_sum(int n, const int32_t *restrict a, const int32_t *restrict b, int32_t *restrict out) {
  int64_t sum = 0;
#pragma scop
  for (int i = 0; i < n; i++) sum += (int64_t)a[i] * b[i];
#pragma endscop
  *out = sum >> 16;
}

KERNEL sum_in_order(int n, const float *restrict a, const float *restrict b, float *restrict out) {
  float sum = 0;
#pragma scop
  for (int i = 0; i < n; i++) sum += (a[i] - b[i]) * (a[i] - b[i]);
#pragma endscop
  *out = sum;
}

KERNEL row_maxima(int h, int w, const int32_t *restrict in, int32_t *restrict out) {
#pragma scop
  for (int y = 0; y < h; y++) {
    int best = in[y * w];
    for (int x = 1; x < w; x++) best = MAX(best, in[y * w + x]);
    out[y] = best;
  }
#pragma endscop
}

int main(void) {
  RUN(count_lines, size(120001), u8.a, i32.out);
  RUN(sum_in_range, size(50001), size(100), size(9000), i32.a, i32.out);
  RUN(sample_range, size(80001), i16.a, i32.out);
  RUN(peak, size(30001), f32.a, f32.out);
  RUN(nearest, size(20001), 0.3f, 1.2f, f32.a, f32.b, i32.out);
  RUN(last_match, size(80001), size(47), u8.a, i32.out);
  RUN(is_sorted, size(50001), i32.a, i32.out);
  RUN(delta_encode, size(50001), i16.a, i16.out);
  RUN(running_total, size(30001), i32.a, i32.out);
  RUN(zero_crossings, size(40001), f32.a, i32.out);
  RUN(fade_in, size(30001), 0.001f, f32.a, f32.out);
  RUN(weighted_checksum, size(50001), u8.a, i32.out);
  RUN(wide_sum, size(30001), i32.a, i32.b, i32.out);
  RUN(sum_in_order, size(10001), f32.a, f32.b, f32.out);
  RUN(row_maxima, size(500), size(61), i32.a, i32.out);
  return 0;
}
