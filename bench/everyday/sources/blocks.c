/* Small blocks, hand-unrolled bodies and short rows. */
#include "timing.h"

KERNEL transform_points(int n, const float *restrict m, const float (*restrict in)[4], float (*restrict out)[4]) {
#pragma scop
  for (int p = 0; p < n; p++)
    for (int r = 0; r < 4; r++)
      out[p][r] = m[4 * r] * in[p][0] + m[4 * r + 1] * in[p][1] + m[4 * r + 2] * in[p][2] + m[4 * r + 3] * in[p][3];
#pragma endscop
}

KERNEL products_3x3(int n, const double (*restrict a)[3][3], const double (*restrict b)[3][3], double (*restrict c)[3][3]) {
#pragma scop
  for (int m = 0; m < n; m++)
    for (int i = 0; i < 3; i++)
      for (int j = 0; j < 3; j++) {
        c[m][i][j] = 0;
        for (int k = 0; k < 3; k++) c[m][i][j] += a[m][i][k] * b[m][k][j];
      }
#pragma endscop
}

KERNEL cross_products(int n, const float (*restrict a)[3], const float (*restrict b)[3], float (*restrict out)[3]) {
#pragma scop
  for (int i = 0; i < n; i++) {
    out[i][0] = a[i][1] * b[i][2] - a[i][2] * b[i][1];
    out[i][1] = a[i][2] * b[i][0] - a[i][0] * b[i][2];
    out[i][2] = a[i][0] * b[i][1] - a[i][1] * b[i][0];
  }
#pragma endscop
}

KERNEL unrolled_axpy(int n, float alpha, const float *restrict x, const float *restrict y, float *restrict out) {
#pragma scop
  for (int i = 0; i < n; i += 4) {
    out[i] = alpha * x[i] + y[i];
    out[i + 1] = alpha * x[i + 1] + y[i + 1];
    out[i + 2] = alpha * x[i + 2] + y[i + 2];
    out[i + 3] = alpha * x[i + 3] + y[i + 3];
  }
#pragma endscop
}

KERNEL block_differences(int blocks, int stride, const uint8_t *restrict a, const uint8_t *restrict b, int32_t *restrict out) {
#pragma scop
  for (int block = 0; block < blocks; block++) {
    int sum = 0;
    for (int y = 0; y < 16; y++)
      for (int x = 0; x < 16; x++) sum += abs(a[y * stride + x] - b[y * stride + x + block]);
    out[block] = sum;
  }
#pragma endscop
}

KERNEL dequantise_blocks(int n, const int16_t (*restrict in)[8][8], const int16_t (*restrict steps)[8], int16_t (*restrict out)[8][8]) {
#pragma scop
  for (int block = 0; block < n; block++)
    for (int y = 0; y < 8; y++)
      for (int x = 0; x < 8; x++) out[block][y][x] = in[block][y][x] * steps[y][x];
#pragma endscop
}

KERNEL hadamard_rows(int n, const int32_t (*restrict in)[4], int32_t (*restrict out)[4]) {
#pragma scop
  for (int i = 0; i < n; i++) {
    int s0 = in[i][0] + in[i][1], d0 = in[i][0] - in[i][1];
    int s1 = in[i][2] + in[i][3], d1 = in[i][2] - in[i][3];
    out[i][0] = s0 + s1;
    out[i][1] = d0 + d1;
    out[i][2] = s0 - s1;
    out[i][3] = d0 - d1;
  }
#pragma endscop
}

KERNEL add_bias(int rows, int n, const float *restrict in, const float *restrict bias, float *restrict out) {
#pragma scop
  for (int r = 0; r < rows; r++)
    for (int i = 0; i < n; i++) out[r * n + i] = MAX(in[r * n + i] + bias[i], 0);
#pragma endscop
}

KERNEL copy_narrow_window(int h, int w, int stride, const uint8_t *restrict in, uint8_t *restrict out) {
#pragma scop
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) out[y * w + x] = 255 - in[y * stride + x];
#pragma endscop
}

KERNEL transpose_words(int h, int w, const int16_t *restrict in, int16_t *restrict out) {
#pragma scop
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) out[x * h + y] = in[y * w + x];
#pragma endscop
}

KERNEL filter_3x3(int h, int w, const float *restrict in, const float *restrict weights, float *restrict out) {
#pragma scop
  for (int y = 0; y < h - 2; y++)
    for (int x = 0; x < w - 2; x++) {
      float sum = 0;
      for (int p = 0; p < 3; p++)
        for (int q = 0; q < 3; q++) sum += in[(y + p) * w + x + q] * weights[3 * p + q];
      out[y * (w - 2) + x] = sum;
    }
#pragma endscop
}

KERNEL column_sums(int h, int w, const float *restrict in, float *restrict out) {
#pragma scop
  for (int x = 0; x < w; x++) {
    float sum = 0;
    for (int y = 0; y < h; y++) sum += in[y * w + x];
    out[x] = sum;
  }
#pragma endscop
}

KERNEL horner(int n, const double *restrict c, const double *restrict in, double *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) {
    double sum = c[6];
    for (int k = 5; k >= 0; k--) sum = sum * in[i] + c[k];
    out[i] = sum;
  }
#pragma endscop
}

int main(void) {
  RUN(transform_points, size(5001), f32.b, (void *)f32.a, (void *)f32.out);
  RUN(products_3x3, size(1001), (void *)f64.a, (void *)f64.b, (void *)f64.out);
  RUN(cross_products, size(5001), (void *)f32.a, (void *)f32.b, (void *)f32.out);
  RUN(unrolled_axpy, size(20000), 1.5f, f32.a, f32.b, f32.out);
  RUN(block_differences, size(500), size(640), u8.a, u8.b, i32.out);
  RUN(dequantise_blocks, size(601), (void *)i16.a, (void *)i16.b, (void *)i16.out);
  RUN(hadamard_rows, size(8001), (void *)i32.a, (void *)i32.out);
  RUN(add_bias, size(1500), size(19), f32.a, f32.b, f32.out);
  RUN(copy_narrow_window, size(1000), size(27), size(96), u8.a, u8.out);
  RUN(transpose_words, size(150), size(210), i16.a, i16.out);
  RUN(filter_3x3, size(100), size(130), f32.a, f32.b, f32.out);
  RUN(column_sums, size(200), size(150), f32.a, f32.out);
  RUN(horner, size(10001), f64.b, f64.a, f64.out);
  return 0;
}
