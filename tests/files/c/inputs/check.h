/* Fills memory with arbitrary numbers, and prints a hash of its bits. */
#include <stdio.h>
#include <stdlib.h>

static unsigned long state = 1;

static inline long next(void) {
  state = state * 6364136223846793005UL + 1442695040888963407UL;
  return (long)state >> 20;
}

#define FILL(type, array, value)                                       \
  for (size_t at = 0; at < sizeof(array) / sizeof(type); at++)         \
  ((type *)(array))[at] = (type)(value)
#define RANDOM(type, array) FILL(type, array, next() % 1000 / 7.0)

static inline void show(const char *name, const void *start, size_t size) {
  unsigned long hash = 0;
  for (size_t at = 0; at < size; at++)
    hash = (hash ^ ((const unsigned char *)start)[at]) * 1099511628211UL + 1;
  printf("%s %lx\n", name, hash);
}

#define SHOW(variable) show(#variable, &(variable), sizeof(variable))
