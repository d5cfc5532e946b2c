#include <stdio.h>
double a[9][9];
const char *top = __FILE__;
int main(void) {
#line 100 "grammar.y"
#pragma scop
  for (int i = 0; i < 9; i++)
    for (int j = 0; j < 9; j++) a[i][j] = i;
#pragma endscop
  printf("%s:%d\n", __FILE__, __LINE__);
#line 100
#if 0
#line 7 "skipped.y"
#endif
#pragma scop
  for (int i = 0; i < 9; i++) a[i][0] += i;
#line 20 "other.y"
#pragma endscop
  printf("%s:%d %g %s\n", __FILE__, __LINE__, a[8][0], top);
}
