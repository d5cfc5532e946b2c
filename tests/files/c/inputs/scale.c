static void kernel(int n, double *a) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i * n + j] = a[i * n + j] * FACTOR + 1;
#pragma endscop
}

void scale(int n, double *a) { kernel(n, a); }
