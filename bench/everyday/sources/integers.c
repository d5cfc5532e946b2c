/* Arithmetic on bytes and words. */
#include "timing.h"

KERNEL alpha_blend(int n, int alpha, const uint8_t *restrict a, const uint8_t *restrict b, uint8_t *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = (a[i] * alpha + b[i] * (255 - alpha)) / 255;
#pragma endscop
}

KERNEL multiply_images(int n, const uint8_t *restrict a, const uint8_t *restrict b, uint8_t *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = (a[i] * b[i] + 127) / 255;
#pragma endscop
}

KERNEL subtract_background(int n, const uint8_t *restrict a, const uint8_t *restrict b, uint8_t *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) {
    int difference = a[i] - b[i];
    if (difference < 0) difference = 0;
    out[i] = difference;
  }
#pragma endscop
}

KERNEL average_frames(int n, const uint8_t *restrict a, const uint8_t *restrict b, uint8_t *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = (a[i] + b[i] + 1) / 2;
#pragma endscop
}

KERNEL threshold(int n, int level, const uint8_t *restrict in, uint8_t *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = in[i] > level ? 255 : 0;
#pragma endscop
}

KERNEL upper_case(int n, const char *restrict in, char *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = in[i] >= 'a' && in[i] <= 'z' ? in[i] - 32 : in[i];
#pragma endscop
}

KERNEL mix_audio(int n, const int16_t *restrict a, const int16_t *restrict b, int16_t *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = MAX(-32768, MIN(32767, a[i] + b[i]));
#pragma endscop
}

KERNEL gain_q15(int n, int16_t gain, const int16_t *restrict in, int16_t *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = (in[i] * gain + 16384) >> 15;
#pragma endscop
}

KERNEL fir_i16(int n, const int16_t *restrict in, const int16_t *restrict taps, int16_t *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) {
    int sum = 0;
    for (int t = 0; t < 8; t++) sum += in[i + t] * (taps[t] >> 4);
    out[i] = sum >> 15;
  }
#pragma endscop
}

KERNEL requantise(int n, int scale, int shift, const int32_t *restrict in, uint8_t *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) {
    int level = (in[i] * scale >> shift) + 128;
    out[i] = level < 0 ? 0 : level > 255 ? 255 : level;
  }
#pragma endscop
}

KERNEL bytes_to_floats(int n, float mean, float scale, const uint8_t *restrict in, float *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = (in[i] - mean) * scale;
#pragma endscop
}

KERNEL squared_error(int n, const uint8_t *restrict a, const uint8_t *restrict b, int32_t *restrict out) {
  int sum = 0;
#pragma scop
  for (int i = 0; i < n; i++) sum += (a[i] - b[i]) * (a[i] - b[i]);
#pragma endscop
  *out = sum;
}

KERNEL byte_sum(int n, const uint8_t *restrict in, int32_t *restrict out) {
  uint32_t sum = 0;
#pragma scop
  for (int i = 0; i < n; i++) sum += in[i];
#pragma endscop
  *out = sum;
}

KERNEL dot_i8(int n, const int8_t *restrict a, const int8_t *restrict b, int32_t *restrict out) {
  int sum = 0;
#pragma scop
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
#pragma endscop
  *out = sum;
}

KERNEL swap_bytes(int n, const uint32_t *restrict in, uint32_t *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) out[i] = in[i] >> 24 | (in[i] >> 8 & 0xff00) | (in[i] << 8 & 0xff0000) | in[i] << 24;
#pragma endscop
}

KERNEL split_mix(int n, const uint64_t *restrict in, uint64_t *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++) {
    uint64_t z = (in[i] ^ in[i] >> 30) * 0xbf58476d1ce4e5b9u;
    out[i] = z ^ z >> 27;
  }
#pragma endscop
}

int main(void) {
  RUN(alpha_blend, size(60001), size(77), u8.a, u8.b, u8.out);
  RUN(multiply_images, size(60001), u8.a, u8.b, u8.out);
  RUN(subtract_background, size(90001), u8.a, u8.b, u8.out);
  RUN(average_frames, size(90001), u8.a, u8.b, u8.out);
  RUN(threshold, size(90001), size(100), u8.a, u8.out);
  RUN(upper_case, size(90001), (char *)u8.a, (char *)u8.out);
  RUN(mix_audio, size(50001), i16.a, i16.b, i16.out);
  RUN(gain_q15, size(50001), size(23000), i16.a, i16.out);
  RUN(fir_i16, size(20001), i16.a, i16.b, i16.out);
  RUN(requantise, size(40001), size(713), size(16), i32.a, u8.out);
  RUN(bytes_to_floats, size(40001), 127.5f, 0.02f, u8.a, f32.out);
  RUN(squared_error, size(30001), u8.a, u8.b, i32.out);
  RUN(byte_sum, size(120001), u8.a, i32.out);
  RUN(dot_i8, size(90001), (int8_t *)u8.a, (int8_t *)u8.b, i32.out);
  RUN(swap_bytes, size(40001), (uint32_t *)i32.a, (uint32_t *)i32.out);
  RUN(split_mix, size(20001), (uint64_t *)i32.a, (uint64_t *)i32.out);
  return 0;
}
