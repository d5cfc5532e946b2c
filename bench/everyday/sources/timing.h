/* Inputs and timing for a file of kernels. Each RUN prints the kernel's name, a hash of all outputs, and its seconds. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef REPEATS
#define REPEATS 1
#endif

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define KERNEL __attribute__((noinline)) void

enum { LENGTH = 150000 };

/* Two inputs and an output of each type. `positions` are below 2048. */
static struct { uint8_t a[LENGTH], b[LENGTH], out[LENGTH]; } u8;
static struct { int16_t a[LENGTH], b[LENGTH], out[LENGTH]; } i16;
static struct { int32_t a[LENGTH], b[LENGTH], out[LENGTH]; } i32;
static struct { float a[LENGTH], b[LENGTH], out[LENGTH]; } f32;
static struct { double a[LENGTH], b[LENGTH], out[LENGTH]; } f64;
static int32_t positions[LENGTH];

/* A size that the compiler cannot see. */
static int size(int number) {
  volatile int hidden = number;
  return hidden;
}

static void reset(void) {
  uint64_t bits = 2463534242;
  for (int i = 0; i < LENGTH; i++) {
    bits ^= bits << 13;
    bits ^= bits >> 7;
    bits ^= bits << 17;
    int16_t first = bits >> 8, second = bits >> 32;
    u8.a[i] = first, u8.b[i] = second, u8.out[i] = 0;
    i16.a[i] = first, i16.b[i] = second, i16.out[i] = 0;
    i32.a[i] = first, i32.b[i] = second, i32.out[i] = 0;
    f32.a[i] = first / 8192.0f, f32.b[i] = second / 32768.0f + 1.5f, f32.out[i] = 0;
    f64.a[i] = first / 8191.0, f64.b[i] = second / 32767.0 + 1.5, f64.out[i] = 0;
    positions[i] = bits >> 53;
  }
}

static uint64_t digest(const void *data, size_t bytes) {
  uint64_t sum = 0;
  for (size_t offset = 0; offset < bytes; offset += sizeof(uint64_t)) {
    uint64_t word;
    memcpy(&word, (const char *)data + offset, sizeof word);
    sum = (sum * 1000003 ^ sum >> 29) + word;
  }
  return sum;
}

static void report(const char *name, clock_t ticks) {
  uint64_t all = digest(u8.out, sizeof u8.out) + digest(i16.out, sizeof i16.out) + digest(i32.out, sizeof i32.out) +
                 digest(f32.out, sizeof f32.out) + digest(f64.out, sizeof f64.out);
  printf("%s %llx %f\n", name, (unsigned long long)all, (double)ticks / CLOCKS_PER_SEC);
}

/* A kernel gives the same outputs however often it runs. */
#define RUN(kernel, ...)                       \
  do {                                         \
    reset();                                   \
    clock_t began = clock();                   \
    for (int left = REPEATS; left; left--) {   \
      kernel(__VA_ARGS__);                     \
      __asm__ volatile("" : : : "memory");     \
    }                                          \
    report(#kernel, clock() - began);          \
  } while (0)
