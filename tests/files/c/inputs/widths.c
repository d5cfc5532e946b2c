void triple(int n, float *x) {
#pragma scop
  for (int i = 0; i < n; i++)
    x[i] *= 3;
#pragma endscop
}
