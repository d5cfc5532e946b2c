/* Things that look equal, fixed or apart, and are not. */
#include "check.h"

typedef int spaced __attribute__((aligned(8)));
typedef spaced coordinate;
struct padded { coordinate x, y; };

#pragma scalar_storage_order big-endian
struct swapped { int x, y; };
#pragma scalar_storage_order default

static int flags[300], out[400], starts[200] = {0, 200};
static float zeros[300], others[300];
static struct padded padded[8];
static struct swapped swapped[8];

static float signed_zero(int flag) {
  if (flag) return 0.0f;
  return -0.0f;
}

void subscripts(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    if (flags[i]) out[i] = 1;
    else out[(unsigned char)i] = 2;
#pragma endscop
}

void constants(int n) {
#pragma scop
  for (int i = 0; i < n; i++) {
    zeros[i] = signed_zero(flags[i]);
    if (flags[i]) { out[i] = 3; others[i] = 0.0f; } else { out[i] = 4; others[i] = -0.0f; }
  }
#pragma endscop
}

void definitions(int first, int second, int third) {
  int a = first, b = second, c = third;
  _Generic(0, int: first, default: out) = 5;
  __builtin_choose_expr(1, second, out) = 6;
  ++__real__ third;
#pragma scop
  for (int i = 0; i < 4; i++) out[i] = a + 10 * b + 100 * c;
#pragma endscop
}

/* The guarded load never runs, and its address would be below zero. */
void ranges(int n, int far, const int *restrict start, int *to, int *from) {
#pragma scop
  for (int row = 0; row < 2; row++) {
    int *target = to + start[row], *source = from + start[row];
    for (int j = 0; j < n; j++) {
      int next = source[j] + 1;
      if (start[j + 2]) next += source[j - far];
      target[j] = next;
    }
  }
#pragma endscop
}

void layouts(int n) {
#pragma scop
  for (int i = 0; i < n; i++) padded[i].y = i + 1;
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++) swapped[i].y = i + 1;
#pragma endscop
}

int main(void) {
  FILL(int, flags, next() & 1);
  subscripts(300);
  SHOW(out);
  constants(300);
  SHOW(zeros);
  SHOW(others);
  definitions(1, 2, 3);
  SHOW(out);
  ranges(100, 2000000000, starts, out + 1, out);
  SHOW(out);
  layouts(8);
  SHOW(padded);
  show("swapped", (void *)swapped, sizeof swapped);
  return 0;
}
