// Runs a kernel and prints its seconds. The first program to be given a file saves its arrays there; later ones compare.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "kernel.h"

enum { MAX_ARRAYS = 16 };

// Compilers may fuse different multiplications, so floats are compared relative to the greatest in their array.
static const double TOLERANCE[] = {[element_double] = 1e-9, [element_float] = 1e-4, [element_int] = 0};

static struct array {
  void *start;
  size_t length;
  enum element element;
} arrays[MAX_ARRAYS];
static int array_count;

void add_array(void *start, unsigned long bytes, enum element element) {
  arrays[array_count++] = (struct array){start, bytes / (element == element_double ? 8 : 4), element};
}

__attribute__((weak)) void prepare(void) {}

// Floats from 0 to 1, and integers from 1 to 1000.
static void fill(struct array array) {
  static unsigned long long state;
  for (size_t i = 0; i < array.length; i++) {
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    int number = (state >> 33) % 1000 + 1;
    switch (array.element) {
    case element_double: ((double *)array.start)[i] = number / 1000.0; break;
    case element_float: ((float *)array.start)[i] = number / 1000.0f; break;
    case element_int: ((int *)array.start)[i] = number; break;
    }
  }
}

static double get(struct array array, size_t i) {
  if (array.element == element_double) return ((double *)array.start)[i];
  return array.element == element_float ? (double)((float *)array.start)[i] : ((int *)array.start)[i];
}

static void save(struct array array, FILE *file) {
  for (size_t i = 0; i < array.length; i++) fwrite(&(double){get(array, i)}, sizeof(double), 1, file);
}

static int matches(struct array array, FILE *file) {
  double greatest = 0, worst = 0, expected;
  for (size_t i = 0; i < array.length; i++) {
    if (fread(&expected, sizeof expected, 1, file) != 1 || !isfinite(expected) || !isfinite(get(array, i))) return 0;
    greatest = fmax(greatest, fabs(expected));
    worst = fmax(worst, fabs(expected - get(array, i)));
  }
  return worst <= greatest * TOLERANCE[array.element];
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
  for (int i = 0; i < array_count; i++) fill(arrays[i]);
  prepare();
  double start = now();
  kernel();
  printf("%f\n", now() - start);
  if (argc < 2) return 0;

  FILE *saved = fopen(argv[1], "rb"), *file = saved ? saved : fopen(argv[1], "wb");
  for (int i = 0; file && i < array_count; i++) {
    if (!saved) {
      save(arrays[i], file);
    } else if (!matches(arrays[i], file)) {
      fprintf(stderr, "%s: array %d differs\n", argv[0], i + 1);
      return 1;
    }
  }
  return !file || fclose(file) != 0;
}
