void half(int n, int k, const int *a, int *b) {
#pragma scop
  for (int i = 0; i < n; i++) b[i] = a[4 + (i + k) / 2];
#pragma endscop
}
