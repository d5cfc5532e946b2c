// Prints, for each round, the seconds that the C compiler's product takes and then those of Terrace's.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { N = 1024 };

typedef struct {
  double *allocated, *aligned;
  intptr_t offset, sizes[2], strides[2];
} Matrix;

void matmul_c(const double A[N][N], const double B[N][N], double C[N][N]);
void _mlir_ciface_matmul(Matrix *A, Matrix *B, Matrix *C);

static _Alignas(64) double A[N][N], B[N][N], theirs[N][N], ours[N][N];

static Matrix describe(double matrix[N][N]) { return (Matrix){matrix[0], matrix[0], 0, {N, N}, {N, 1}}; }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
  // Small whole numbers, so that the results are equal whether or not a compiler fuses its multiplications.
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      A[i][j] = (i * 3 + j * 5) % 17;
      B[i][j] = (i * 7 + j) % 13;
      theirs[i][j] = ours[i][j] = i - j;
    }
  Matrix a = describe(A), b = describe(B), c = describe(ours);
  for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
    double start = now();
    matmul_c(A, B, theirs);
    double between = now();
    _mlir_ciface_matmul(&a, &b, &c);
    printf("%f %f\n", between - start, now() - between);
  }
  if (memcmp(theirs, ours, sizeof ours) != 0) {
    fputs("the two products differ\n", stderr);
    return 1;
  }
}
