// usage: matmul M N K ROUNDS
//
// Prints, for each round, the seconds that OpenBLAS takes for a product and then those of `product`.
#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define GEMM _Generic((REAL)0, float: cblas_sgemm, double: cblas_dgemm)

extern const int is_transposed, is_update;
void product(int m, int n, int p, void *a, void *b, void *c);

// Small whole numbers, so that the results are equal in any order of the additions.
static REAL *matrix(size_t count, unsigned seed) {
  REAL *elements = aligned_alloc(64, (count * sizeof(REAL) + 63) / 64 * 64);
  if (!elements)
    abort();
  for (size_t at = 0; at < count; at++) {
    seed = seed * 1664525 + 1013904223;
    elements[at] = (int)(seed >> 29) - 3;
  }
  return elements;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
  if (argc != 5)
    return 2;
  int m = atoi(argv[1]), n = atoi(argv[2]), p = atoi(argv[3]), rounds = atoi(argv[4]);
  size_t results = (size_t)m * n;
  REAL *a = matrix((size_t)m * p, 1), *b = matrix((size_t)p * n, 2);
  REAL *theirs = matrix(results, 3), *ours = matrix(results, 3);

  // The first rounds, which map the buffers of both sides, are not printed.
  for (int round = -2; round < rounds; round++) {
    double start = now();
    GEMM(CblasRowMajor, CblasNoTrans, is_transposed ? CblasTrans : CblasNoTrans, m, n, p, 1, a, p, b,
         is_transposed ? p : n, is_update, theirs, n);
    double between = now();
    product(m, n, p, a, b, ours);
    double end = now();
    if (round >= 0)
      printf("%.9f %.9f\n", between - start, end - between);
  }
  for (size_t at = 0; at < results; at++)
    if (theirs[at] != ours[at]) {
      fprintf(stderr, "the two products differ in element %zu\n", at);
      return 1;
    }
}
