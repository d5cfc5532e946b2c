/* Scalars that a region declares and later code uses. */
#include <stdio.h>

#define TYPE(x) _Generic(&(x), long long *: "long long", char *: "char", const int *: "const int", int *: "int", default: "?")

typedef const int fixed;

int main(int count, char **arguments) {
  (void)arguments;
#pragma scop
  long long first = count, (second) = {first + 1};
  if (count) { first += 4; }
  char letter = 'a';
  const int constant = count + 2, unused = 0;
  for (int i = 0; i < 3; i++) letter += 1 + unused;
  fixed named = constant * 2;
  register int fast = named + 1;
#pragma endscop
  printf("%s %lld, %s %lld, ", TYPE(first), first, TYPE(second), second);
  printf("%s %c, %s %d, %s %d, %d\n", TYPE(letter), letter, TYPE(constant), constant, TYPE(named), named, fast);
}
