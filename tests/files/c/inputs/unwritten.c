/* The scalars lie in memory that can only be read, so a store that C does not make is a crash. */
#include <stdio.h>
#include <sys/mman.h>

/* With a page each, they share none with other variables. */
#define OWN_PAGE __attribute__((section("page"), aligned(4096)))
static int found OWN_PAGE = 5, inner OWN_PAGE = 6, resumed OWN_PAGE = 7;
static double best OWN_PAGE = __builtin_nan(""), sum OWN_PAGE = 8;
extern char __start_page[], __stop_page[];

static void search(int n, int none, const int *a) {
#pragma scop
  for (int i = 0; i < n; i++) {
    if (a[i] == 7) found = 1;
    if (a[i] > 6) best = a[i];
  }
  for (int i = 0; i < none; i++)
    for (inner = 0; inner < n; inner++) sum += a[inner];
  for (; resumed < none; resumed++) sum += 1;
#pragma endscop
  printf("%d %d %d %g %g\n", found, inner, resumed, best, sum);
}

/* The scalar has no value before the region. */
static void last_positive(int n, const int *a) {
  int last;
#pragma scop
  for (int i = 0; i < n; i++)
    if (a[i] > 0) last = a[i];
#pragma endscop
  printf("%d\n", *&last);
}

int main(void) {
  static const int a[] = {1, 2, 3, 4, 7};
  mprotect(__start_page, __stop_page - __start_page, PROT_READ);
  search(4, 0, a);
  search(1, 0, &found);
  mprotect(__start_page, __stop_page - __start_page, PROT_READ | PROT_WRITE);
  search(5, 9, a);
  last_positive(4, a);
}
