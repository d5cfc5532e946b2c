#include <stdio.h>
#ifndef N
#define N 1
#endif
#ifndef TEXT
#define TEXT "none"
#endif
int main(void) {
  char bytes[1] = {(char)200};
  int wide[1];
#pragma scop
  for (int i = 0; i < 1; i++) wide[i] = bytes[i] + N;
#pragma endscop
  printf("%d %s\n", wide[0], TEXT);
}
