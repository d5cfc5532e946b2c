#include <stdint.h>
#include <stdio.h>

int32_t corner(int32_t m[2][3]);

int main(void) {
  int32_t m[2][3] = {{1, 2, 3}, {4, 5, 6}};
  printf("%d\n", corner(m));
}
