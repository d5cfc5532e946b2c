/* Accesses that are not one plain walk through memory. */
#include "timing.h"

KERNEL split_stereo(int n, const int16_t *restrict in, int16_t *restrict left, int16_t *restrict right) {
#pragma scop
  for (int i = 0; i < n; i++) {
    left[i] = in[2 * i];
    right[i] = in[2 * i + 1];
  }
#pragma endscop
}

KERNEL rgb_to_bgr(int n, const uint8_t *restrict in, uint8_t *restrict out) {
#pragma scop
  for (int i = 0; i < 3 * n; i += 3) {
    out[i] = in[i + 2];
    out[i + 1] = in[i + 1];
    out[i + 2] = in[i];
  }
#pragma endscop
}

KERNEL premultiply(int n, const uint8_t *restrict in, uint8_t *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) {
    for (int c = 0; c < 3; c++) out[4 * i + c] = in[4 * i + c] * in[4 * i + 3] >> 8;
    out[4 * i + 3] = in[4 * i + 3];
  }
#pragma endscop
}

KERNEL grey_to_rgb(int n, const uint8_t *restrict in, uint8_t *restrict out) {
  int j = 0;
#pragma scop
  for (int i = 0; i < n; i++) {
    out[j++] = in[i];
    out[j++] = in[i];
    out[j++] = in[i];
  }
#pragma endscop
}

KERNEL point_lengths(int n, const float *restrict xyz, float *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = xyz[3 * i] * xyz[3 * i] + xyz[3 * i + 1] * xyz[3 * i + 1] + xyz[3 * i + 2] * xyz[3 * i + 2];
#pragma endscop
}

KERNEL butterflies(int n, const double *restrict in, double *restrict out) {
#pragma scop
  int half = n / 2;
  for (int i = 0; i < half; i++) {
    out[i] = in[2 * i] + in[2 * i + 1];
    out[half + i] = in[2 * i] - in[2 * i + 1];
  }
#pragma endscop
}

KERNEL upsample(int n, const float *restrict in, float *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = in[i / 2];
#pragma endscop
}

KERNEL mirror_rows(int h, int w, const uint8_t *restrict in, uint8_t *restrict out) {
#pragma scop
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) out[y * w + x] = in[y * w + w - 1 - x];
#pragma endscop
}

KERNEL max_pool(int h, int w, const float *restrict in, float *restrict out) {
#pragma scop
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      float best = in[2 * y * 2 * w + 2 * x];
      for (int p = 0; p < 2; p++)
        for (int q = 0; q < 2; q++) best = MAX(best, in[(2 * y + p) * 2 * w + 2 * x + q]);
      out[y * w + x] = best;
    }
#pragma endscop
}

KERNEL interpolate_table(int n, const int32_t *restrict at, const float *restrict weight, const float *restrict table, float *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = table[at[i]] + weight[i] * (table[at[i] + 1] - table[at[i]]);
#pragma endscop
}

KERNEL map_bytes(int n, const uint8_t *restrict in, const uint8_t *restrict table, uint8_t *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = table[in[i]];
#pragma endscop
}

KERNEL scatter(int n, const int32_t *restrict at, const float *restrict in, float *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[at[i]] = in[i] * 3;
#pragma endscop
}

KERNEL draw_sprite(int n, const uint8_t *restrict sprite, uint8_t *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++)
    if (sprite[i] > 40) out[i] = sprite[i];
#pragma endscop
}

KERNEL safe_ratio(int n, const double *restrict a, const double *restrict b, double *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++)
    if (a[i] > 0.5) out[i] = b[i] / a[i];
#pragma endscop
}

KERNEL strided_scale(int n, int step, const float *restrict in, float *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = 2 * in[i * step];
#pragma endscop
}

KERNEL sobel(int h, int w, const uint8_t *restrict in, uint8_t *restrict out) {
#pragma scop
  for (int y = 1; y < h - 1; y++)
    for (int x = 1; x < w - 1; x++) {
      int above = (y - 1) * w + x, here = y * w + x, below = (y + 1) * w + x;
      int dx = in[above + 1] - in[above - 1] + 2 * (in[here + 1] - in[here - 1]) + in[below + 1] - in[below - 1];
      int dy = in[below - 1] - in[above - 1] + 2 * (in[below] - in[above]) + in[below + 1] - in[above + 1];
      out[here] = MIN(abs(dx) + abs(dy), 255);
    }
#pragma endscop
}

int main(void) {
  RUN(split_stereo, size(30001), i16.a, i16.out, i16.out + 40000);
  RUN(rgb_to_bgr, size(30001), u8.a, u8.out);
  RUN(premultiply, size(20001), u8.a, u8.out);
  RUN(grey_to_rgb, size(30001), u8.a, u8.out);
  RUN(point_lengths, size(12001), f32.a, f32.out);
  RUN(butterflies, size(16002), f64.a, f64.out);
  RUN(upsample, size(30001), f32.a, f32.out);
  RUN(mirror_rows, size(100), size(641), u8.a, u8.out);
  RUN(max_pool, size(56), size(56), f32.a, f32.out);
  RUN(interpolate_table, size(20001), positions, f32.b, f32.a, f32.out);
  RUN(map_bytes, size(30001), u8.a, u8.b, u8.out);
  RUN(scatter, size(20001), positions, f32.a, f32.out);
  RUN(draw_sprite, size(50001), u8.a, u8.out);
  RUN(safe_ratio, size(10001), f64.a, f64.b, f64.out);
  RUN(strided_scale, size(10001), size(5), f32.a, f32.out);
  RUN(sobel, size(100), size(321), u8.a, u8.out);
  return 0;
}
