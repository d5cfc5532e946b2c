// The plain i, j, k nest. Macros choose its form:
//
//   REAL        the type of the elements
//   SIZE_M, SIZE_N, SIZE_K
//               constant sizes, in place of the arguments
//   FLAT        subscripts such as a[i * p + k], in place of arrays of two dimensions
//   LOCAL       a sum in a local variable that replaces c[i][j], in place of c[i][j] +=
//   TRANSPOSED  the second factor is b[j][k]

#ifdef SIZE_M
enum { M = SIZE_M, N = SIZE_N, K = SIZE_K };
#else
#define M m
#define N n
#define K p
#endif

#ifdef FLAT
#define MATRIX(name, rows, columns) REAL *name
#define AT(name, columns, row, column) name[row * columns + column]
#else
#define MATRIX(name, rows, columns) REAL name[rows][columns]
#define AT(name, columns, row, column) name[row][column]
#endif

#ifdef TRANSPOSED
#define FACTOR MATRIX(b, N, K)
#define TERM AT(a, K, i, k) * AT(b, K, j, k)
const int is_transposed = 1;
#else
#define FACTOR MATRIX(b, K, N)
#define TERM AT(a, K, i, k) * AT(b, N, k, j)
const int is_transposed = 0;
#endif

#ifdef LOCAL
const int is_update = 0;
#else
const int is_update = 1;
#endif

void product(int m, int n, int p, MATRIX(a, M, K), FACTOR, MATRIX(c, M, N)) {
#pragma scop
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
#ifdef LOCAL
      REAL sum = 0;
      for (int k = 0; k < K; k++)
        sum += TERM;
      AT(c, N, i, j) = sum;
#else
      for (int k = 0; k < K; k++)
        AT(c, N, i, j) += TERM;
#endif
    }
#pragma endscop
}
