/* Declarations behind real headers, and the ways in which an inner one hides an outer one. */
#define _GNU_SOURCE
#include <complex.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <xmmintrin.h>

#include "check.h"

typedef double number, row[6];
struct holder { enum { WIDTH = 2 * 3 } width; int (*callback)(int scale); };
static row table[WIDTH];
static float scale = 0.1f;
static int i = 40;

static void old_style(n, factor) int n; double factor; {
#pragma scop
  for (i = 0; i < n; i++)
    table[i][0] += scale * factor;
#pragma endscop
}

static void hiding(int y1) {
  { double scale = 3; (void)scale; }
  for (char scale = 0; scale < 1; scale++)
    if (scale) continue; else do (void)0; while (0);
  __typeof__(scale) third = 1 / 3.0;
  for (long number = 0; number < 2; number++)
    switch (number) {
    case 1:
#pragma scop
    for (int c0 = 0; c0 < y1; c0++)
      table[c0][number] *= scale * third + sizeof table / sizeof *table;
#pragma endscop
    }
  if (y1 < 0)
#pragma scop
    table[1][1] = 0;
#pragma endscop
  else
    table[2][2] = 1;
}

int main(void) {
  RANDOM(number, table);
  old_style(5, 1.5);
  hiding(WIDTH);
  SHOW(table), SHOW(i);
}
