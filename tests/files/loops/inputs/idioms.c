#include <stdint.h>
#include <stdlib.h>

#define EACH(name, In, Out, ...)                                                            \
  void name(int n, int k, uint8_t w, const In *restrict a, const In *restrict b, Out *restrict out) { \
    _Pragma("scop") for (int i = 0; i < n; i++) { __VA_ARGS__; } _Pragma("endscop")         \
  }

EACH(add_bytes, uint8_t, uint8_t, int v = a[i] + b[i]; if (v >= 256) v = 255; out[i] = v)
EACH(subtract_bytes, uint8_t, uint8_t, out[i] = a[i] < b[i] ? 0 : a[i] - b[i])
EACH(mix, int16_t, int16_t, int v = a[i] + b[i]; if (v > 32767) v = 32767; else if (v < -32768) v = -32768; out[i] = v)
EACH(clip, int16_t, uint8_t, int v = a[i]; out[i] = v & ~255 ? ~v >> 31 : v)
EACH(quantise, float, uint8_t, out[i] = a[i] < 0 ? 0 : a[i] > 255 ? 255 : (uint8_t)a[i])
EACH(average, uint8_t, uint8_t, out[i] = (a[i] + b[i] + 1) / 2)
EACH(distance, uint8_t, uint8_t, int d = a[i] - b[i]; out[i] = d < 0 ? -d : d)
EACH(fractions, int16_t, int16_t, out[i] = (a[i] * b[i] + 0x4000) >> 15)
EACH(blend, uint8_t, uint8_t, out[i] = (a[i] * w + b[i] * (255 - w)) / 255)
EACH(threshold, uint8_t, uint8_t, out[i] = a[i] > k ? 255 : 0)
EACH(swap, uint32_t, uint32_t, out[i] = a[i] >> 24 | (a[i] >> 8 & 0xff00) | (a[i] & 0xff00) << 8 | a[i] << 24)
EACH(in_order, uint8_t, uint8_t, out[i + 1] = (out[i] + a[i]) >> 1)
EACH(filter, int16_t, int16_t, int sum = 0; for (int t = 0; t < 16; t++) sum += a[i + t] * b[t]; out[i] = sum >> 15)
