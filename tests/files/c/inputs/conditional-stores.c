/* No condition holds, so C stores nothing. The arrays are write-protected, and any invented store faults. */
#include <stdio.h>
#include <sys/mman.h>

enum { PAGE = 4096, N = PAGE / sizeof(int) };
static _Alignas(PAGE) int counts[N];
static _Alignas(PAGE) char bytes[PAGE];
static _Alignas(PAGE) float grid[32][32];

void update(int n, int none, int *p) {
#pragma scop
  for (int i = 0; i < N; i++)
    if (counts[i] > 0) counts[i] = 0;
  for (int i = 0; i < PAGE; i++)
    if (bytes[i]) bytes[i]--;
  for (int i = 0; i < n; i++)
    if (p[i] < 0) p[i] = -p[i];
  for (int i = 0; i < n; i++)
    if (counts[0] < p[i]) counts[0] = p[i];
  for (int k = 0; k < 32; k++)
    for (int i = 0; i < 32; i++)
      for (int j = 0; j < 32; j++)
        if (grid[i][k] + grid[k][j] < grid[i][j]) grid[i][j] = grid[i][k] + grid[k][j];
  for (int i = 0; i < 32; i++)
    for (int j = 0; j < 32; j++)
      for (int k = 0; k < none; k++) grid[i][j] += counts[k] * p[j];
#pragma endscop
}

int main(void) {
  if (mprotect(counts, PAGE, PROT_READ) || mprotect(bytes, PAGE, PROT_READ) || mprotect(grid, PAGE, PROT_READ)) return 1;
  update(N, 0, counts);
  static int zeros[N];
  update(N, 0, zeros);
  puts("nothing stored");
}
