/* Runs on a thread of 64 KiB, since it never reaches its large arrays. */
#include <pthread.h>
#include <stdio.h>

#define USE(t) for (int j = 0; j < n; j++) t[j] = j; w[i] += t[n - 1 - i]

double w[50];
volatile int zero;

static void unreached(int n, int never) {
#pragma scop
  for (int i = 0; i < n; i++) { w[i] += 1; if (never) { double t[100000]; USE(t); } }
#pragma endscop
#pragma scop
  for (int i = 0; i < never; i++) { double t[100000]; USE(t); }
#pragma endscop
#pragma scop
  for (int i = 0; i < n; i++)
    for (int k = n; k < i; k++) { double t[100000]; USE(t); }
#pragma endscop
#pragma scop
  if (never) { double t[100000]; for (int i = 0; i < n; i++) { USE(t); } }
  for (int i = 0; i < n; i++) { double u[5000]; USE(u); }
#pragma endscop
}

static void *run(void *unused) {
  unreached(50, zero);
  return unused;
}

int main(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 10);
  pthread_create(&thread, &attributes, run, 0);
  pthread_join(thread, 0);
  printf("%g\n", w[1]);
}
