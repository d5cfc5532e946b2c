/* Regions that mean something else than they seem to. All but two have to be left to the system compiler. */
#include <math.h>
#include <stdio.h>

double a[4] = {1.5, 2.5, -0.5, 4}, scale = 100;
int other[4];
extern int renamed[4] __asm__("other");
extern int renamed[4];
typedef int __attribute__((may_alias)) loose;
enum wide { ONE = 1, VAST = 1UL << 40 };
double cbrt(double);

static void show(void) { printf("%g %g %g %g %d\n", a[0], a[1], a[2], a[3], other[3]); }

void gamma_sign(void) {
#pragma scop
  for (int i = 0; i < 4; i++) a[i] = lgamma(a[i]), a[i] *= signgam;
#pragma endscop
}

void label(void) {
#pragma scop
  for (int i = 1; i < 4; i++) a[i] += renamed[i];
#pragma endscop
}

void any_alias(loose *bits) {
#pragma scop
  for (int i = 0; i < 2; i++) bits[i] = 0;
#pragma endscop
}

void hidden_by_an_extension(void) {
  __int128 scale = 2;
#pragma scop
  for (int i = 0; i < 4; i++) a[i] *= scale;
#pragma endscop
}

void enumerator(void) {
#pragma scop
  a[0] = ONE - 2 < 0;
#pragma endscop
}

void enumerator_in_an_expression(void) {
  other[0] = sizeof(enum { scale = 3 });
#pragma scop
  a[1] = scale;
#pragma endscop
}

void after_a_label(int c) {
  if (c)
  here:
#pragma scop
    a[0] = 7;
  a[1] = 8;
#pragma endscop
}

void own_function(void) {
#pragma scop
  for (int i = 0; i < 4; i++) a[i] = cbrt(a[i]);
#pragma endscop
}
double cbrt(double x) { return x + a[0]; }

void for_another_processor(void) __attribute__((target("no-avx")));
void for_another_processor(void) {
#pragma scop
  for (int i = 0; i < 4; i++) a[i] += 1;
#pragma endscop
}

void environment(void) {
  {
#pragma STDC FENV_ACCESS ON
#pragma scop
    a[0] += 1;
#pragma endscop
  }
#pragma scop
  a[0] += 1;
#pragma endscop
}

#pragma GCC push_options
#pragma GCC optimize("wrapv")
void options(void) {
#pragma scop
  a[0] += 1;
#pragma endscop
}
#pragma GCC pop_options

__attribute__((optimize("O3", "unroll-loops"), noinline)) void tuned(double *__attribute__((unused)) q) {
  double __attribute__((aligned(32))) step = 2;
#pragma scop
#pragma GCC unroll 2
  for (int i = 0; i < 4; i++) q[i] += step;
#pragma endscop
}

int main(void) {
  gamma_sign(), show();
  label(), show();
  any_alias((loose *)a), show();
  hidden_by_an_extension(), show();
  enumerator(), show();
  enumerator_in_an_expression(), show();
  after_a_label(0), show();
  for_another_processor(), environment(), options(), tuned(a), show();
}
