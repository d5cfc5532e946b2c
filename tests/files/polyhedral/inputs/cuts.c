void kernel(int m, int width, float (*A)[width], float (*B)[width], float (*C)[width]) {
  int j = -1;
  float row[28] = {3};
#pragma scop
  for (int i = 0; i < 12; i += 2)
    for (j = 1; j < 12; j += 1) {
      B[i][j + 2] += A[i - j + 12][j + 1] * 0.25f + C[j][j + 2];
      A[12 - j][j] += row[i + 1] + (C[i - j + 12][i] + C[i + 1][m]);
      A[j][j] += B[i][j] + A[j + 1][i + 1] + C[2][i];
    }
#pragma endscop
  A[0][0] = j;
}
