// A long finite impulse response filter.
#include "kernel.h"

enum { N = 1000000, TAPS = 200 };

ARRAY(float, signal, [N + TAPS])
ARRAY(float, taps, [TAPS])
ARRAY(float, filtered, [N])

void kernel(void) {
#pragma scop
  for (int i = 0; i < N; i++)
    for (int tap = 0; tap < TAPS; tap++)
      filtered[i] += taps[tap] * signal[i + tap];
#pragma endscop
}
