/* Regions that do not mean what they seem to, and so are left to the system compiler. */
#include <stdio.h>

int y1(int);
static int a[64];
static _Thread_local int own[64];

int main(int count, char **arguments) {
  signed char narrow;
  int length = 64 * count, passes = 0;
  int row[length];
  length = 1;
#pragma scop
  for (int i = 0; i < 64; i++) own[i] = i;
#pragma endscop
#pragma scop
  for (narrow = -3; (unsigned char)narrow < 5; narrow++) passes++;
#pragma endscop
#pragma scop
  __typeof__(row) copy;
  for (int i = 0; i < 64; i++) copy[i] = i;
  for (int i = 0; i < 64; i++) a[i] = copy[63 - i];
#pragma endscop
#pragma scop
  for (int i = 0; i < 4; i++) a[i] += y1(i);
#pragma endscop
  if (count)
#pragma scop
    if (count > 1) a[9] = 1;
#pragma endscop
    else a[9] = 2;
  printf("%d %d %d %d\n", own[7], passes, a[3], a[9]);
}

int y1(int x) { return 100 + x; }
