/* Each function fits on a thread of 64 KiB, but its arrays together do not. */
#include <pthread.h>
#include <stdio.h>

#define FILL_AND_SUM(t, n)                          \
  for (int i = 0; i < (n); i++) t[i] = i + sum / 9; \
  for (int i = 0; i < (n); i++) sum += t[(n) - 1 - i] / 1000

static double branches(int n, int which) {
  double sum = 0;
#pragma scop
  if (which == 0) { double t[n]; FILL_AND_SUM(t, n); }
  if (which == 1) { double u[n]; FILL_AND_SUM(u, n); } else { double w[n]; FILL_AND_SUM(w, n); }
#pragma endscop
  return sum;
}

static double blocks(int n) {
  double sum = 0;
#pragma scop
  { double t[4000]; FILL_AND_SUM(t, n); }
  { double u[4000]; FILL_AND_SUM(u, n); }
  for (int k = 0; k < 3; k++) { double w[4000]; FILL_AND_SUM(w, n); }
#pragma endscop
  return sum;
}

static double in_a_loop(int n) {
  double sum = 0;
#pragma scop
  for (int k = 0; k < 50; k++)
    if (k % 2) { double t[n]; FILL_AND_SUM(t, n); sum /= 500; } else { double u[n]; FILL_AND_SUM(u, n); sum /= 400; }
#pragma endscop
  return sum;
}

static double perhaps_never(int rounds, int n) {
  double sum = 0;
#pragma scop
  for (int k = 0; k < 2; k++)
    for (int round = 0; round < rounds; round++) { double t[n]; FILL_AND_SUM(t, n); }
#pragma endscop
  return sum;
}

/* The fallback has an array of its own. */
static double two_versions(int n, double *a, const double *b) {
  double sum = 0;
#pragma scop
  double t[4000];
  FILL_AND_SUM(t, n);
  for (int i = 0; i < 4; i++) a[i] = b[i] + t[i];
#pragma endscop
  return sum + a[3];
}

static double results[8];

static void *run(void *unused) {
  double a[8] = {0};
  results[0] = branches(4000, 0);
  results[1] = branches(4000, 1);
  results[2] = blocks(4000);
  results[3] = in_a_loop(4000);
  results[4] = perhaps_never(2, 4000);
  results[5] = perhaps_never(0, 100000000);
  results[6] = two_versions(4000, a, a + 4);
  results[7] = two_versions(4000, a + 1, a);
  return unused;
}

int main(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 10);
  pthread_attr_setguardsize(&attributes, 1 << 20);
  pthread_create(&thread, &attributes, run, 0);
  pthread_join(thread, 0);
  for (int at = 0; at < 8; at++) printf("%a\n", results[at]);
}
