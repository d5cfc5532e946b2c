// The nest of matmul.mlir in C. `restrict` lets the C compiler reorder and vectorise it.
enum { N = 1024 };

void matmul_c(const double A[restrict N][N], const double B[restrict N][N], double C[restrict N][N]) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k < N; k++)
        C[i][j] += A[i][k] * B[k][j];
}
