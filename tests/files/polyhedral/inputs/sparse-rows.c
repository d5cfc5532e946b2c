double f(int n, int m, int p, double A[n][p], double B[p][m], double C[n][m]) {
  double s = 7;
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      if ((i + j) % 3 == 1) {
        s = 0;
        for (int k = 0; k < p; k++) s += A[i][k] * B[k][j];
        C[i][j] = s;
      }
#pragma endscop
  return s;
}
