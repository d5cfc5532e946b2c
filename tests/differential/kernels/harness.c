/* Runs kernels at many lengths, on arrays that start or end at a page that cannot be touched. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum { PAGE = 4096, SLOT = 96 * PAGE, MOST_ARRAYS = 48 };
enum contents { INTEGERS, POSITIONS, FLOATS, FLOATS_AND_NANS };

/* It has `stride * (n - 1) + width` elements. */
struct array { int bytes, stride, width; enum contents contents; };

static uint64_t state;

static uint64_t random_bits(void) {
  state ^= state << 13;
  state ^= state >> 7;
  state ^= state << 17;
  return state;
}

/* Often an extreme or a small number, so that there are ties and saturation. */
static uint64_t integer(int bytes) {
  uint64_t bits = random_bits(), sign = 1ull << (8 * bytes - 1);
  switch (random_bits() % 8) {
  case 0: return sign - bits % 2;
  case 1: case 2: return bits % 5 - 2;
  default: return bits;
  }
}

static double number(enum contents contents) {
  switch (random_bits() % 16) {
  case 0: return 0.0;
  case 1: return -0.0;
  case 2: return contents == FLOATS_AND_NANS ? NAN : 1;
  case 3: case 4: return (int)(random_bits() % 5) - 2;
  default: return (int)(random_bits() % 20001 - 10000) / 101.0;
  }
}

static void fill(char *element, const struct array *array, int n) {
  if (array->contents >= FLOATS) {
    double wide = number(array->contents);
    float narrow = wide;
    memcpy(element, array->bytes == 4 ? (void *)&narrow : &wide, array->bytes);
  } else {
    uint64_t bits = array->contents == POSITIONS ? random_bits() % n : integer(array->bytes);
    memcpy(element, &bits, array->bytes);
  }
}

/* All NaNs count as one. */
static uint64_t mix(uint64_t sum, const char *element, int bytes, int is_float) {
  uint64_t bits = 0;
  memcpy(&bits, element, bytes);
  if (is_float && (bytes == 4 ? isnan(*(float *)element) : isnan(*(double *)element))) bits = 1;
  return (sum * 1000003 ^ sum >> 29) + bits;
}

static char *slot(int index) {
  static char *slots[MOST_ARRAYS];
  if (!slots[index]) {
    slots[index] = (char *)mmap(0, SLOT + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
    if (mprotect(slots[index], SLOT, PROT_READ | PROT_WRITE)) abort();
  }
  return slots[index];
}

static void run(void (*kernel)(int, int, void **), const struct array *arrays, int count) {
  static const int lengths[] = {0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 63, 64, 65, 127, 128, 129, 255, 256, 257, 700, 4501};
  uint64_t sum = 0;
  state = 88172645463325252;
  for (size_t trial = 0; trial < 2 * sizeof lengths / sizeof *lengths; trial++) {
    int n = lengths[trial / 2];
    void *starts[MOST_ARRAYS];
    int sizes[MOST_ARRAYS];
    for (int at = 0; at < count; at++) {
      const struct array *array = &arrays[at];
      sizes[at] = n || !array->stride ? array->bytes * (array->stride * (n - 1) + array->width) : 0;
      starts[at] = slot(at) + (trial % 2 ? SLOT - sizes[at] : 0);
      for (int offset = 0; offset < sizes[at]; offset += array->bytes) fill((char *)starts[at] + offset, array, n);
    }
    kernel(n, random_bits() % 8, starts);
    for (int at = 0; at < count; at++)
      for (int offset = 0; offset < sizes[at]; offset += arrays[at].bytes)
        sum = mix(sum, (char *)starts[at] + offset, arrays[at].bytes, arrays[at].contents >= FLOATS);
  }
  printf("%lx\n", sum);
  fflush(stdout);
}
