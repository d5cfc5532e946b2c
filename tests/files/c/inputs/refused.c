#include <stdio.h>

struct point { double x; int y; } points[4];
double a[8], *rows[2];
volatile int port;
static double sqrt(double x) { return x; }

int main(void) {
  int i = 0, n = 8;
#pragma scop
  do a[i++] = 1; while (i < n);
#pragma endscop
#pragma scop
  for (i = 0; i < 4; i++)   a[i] += points[i].x;
#pragma endscop
#pragma scop
	a[0] = /* not the library's */ sqrt(4);
#pragma endscop
#pragma scop
  if (a[0] > 9) goto end;
#pragma endscop
#pragma scop
  for (i = 0; i < n; i++) n--;
#pragma endscop
#pragma scop
  for (i = 0; i < n; i++) if (a[i] += 2) i++;
#pragma endscop
#pragma scop
  a[1] += port;
#pragma endscop
  rows[0] = a;
#pragma scop
  rows[0][3] = 7;
#pragma endscop
#pragma scop
  for (i = 0; i < 8; i++) a[i] *= 2;
#pragma endscop
#pragma scop
end:
  printf("%g %g %g %d\n", a[0], a[2], a[3], n);
}
